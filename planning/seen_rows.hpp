#pragma once

#include "checkpoints/provenance.hpp"
#include "datasets/dataset.hpp"

namespace cleanfold {

/// The samples of `dataset` that a fold in `provenance` trained on, compared under the dataset's
/// preprocessing.
std::vector<int> seen_rows(const Provenance& provenance, const Dataset& dataset);

/// The same under any preprocessing. `settings` are those that `dataset` was read with. If a fold's
/// preprocessing differs, the data is decoded again that way, and the hashes are stored beside the cache.
std::vector<int> seen_rows(const Provenance& provenance, const Dataset& dataset, const Settings& settings);

}  // namespace cleanfold
