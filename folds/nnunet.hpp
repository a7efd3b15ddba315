#pragma once

#include <string>

#include "base/files.hpp"
#include "folds/split.hpp"

namespace cleanfold {

/// nnU-Net's default: the sorted case_names() under scikit-learn's KFold, shuffled with the seed 12345.
/// There are at least `k` samples.
Split nnunet_split(const Samples& samples, int k);

/// The split of a splits_final.json. Its names are ids or their file stems. Unless each sample is in one
/// "val" list and in the "train" lists of all other folds, there are errors and the result is empty.
Split read_nnunet_splits(const fs::path& file, const Samples& samples, Problems& problems);

/// The text of a splits_final.json, with sorted case_names().
std::string nnunet_splits_json(const Samples& samples, const Split& split);

}  // namespace cleanfold
