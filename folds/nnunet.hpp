#pragma once

#include <string>

#include "base/files.hpp"
#include "folds/split.hpp"

namespace cleanfold::folds {

/// nnU-Net's default split: scikit-learn's KFold on the sorted case_names(), shuffled with the seed 12345.
/// Needs at least `k` samples.
Split nnunet_split(const tasks::Samples& samples, int k);

/// Reads a splits_final.json, whose names are ids or their file stems. Each sample must be in one "val" list
/// and in the "train" lists of all other folds. Otherwise, adds errors and returns an empty split.
Split read_nnunet_splits(const fs::path& file, const tasks::Samples& samples, Problems& problems);

/// The text of a splits_final.json, with sorted case_names().
std::string nnunet_splits_json(const tasks::Samples& samples, const Split& split);

}  // namespace cleanfold::folds
