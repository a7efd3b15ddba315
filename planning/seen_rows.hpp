#pragma once

#include "checkpoints/provenance.hpp"
#include "datasets/dataset.hpp"

namespace cleanfold {

/// The samples of `dataset` that a fold in `provenance` trained on, as `dataset` is preprocessed.
std::vector<int> seen_rows(const Provenance& provenance, const Dataset& dataset);

/// The same under any preprocessing. Where a fold's differs from `settings`, by which `dataset` was read, the
/// data is decoded once more with the fold's, and the hashes are kept beside its cache.
std::vector<int> seen_rows(const Provenance& provenance, const Dataset& dataset, const Settings& settings);

}  // namespace cleanfold
