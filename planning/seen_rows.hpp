#pragma once

#include "checkpoints/provenance.hpp"
#include "datasets/dataset.hpp"

namespace cleanfold::planning {

/// The samples of `dataset` that a fold in `provenance` trained on, compared under the dataset's
/// preprocessing.
std::vector<int> seen_rows(const checkpoints::Provenance& provenance, const datasets::Dataset& dataset);

/// The same under any preprocessing. `settings` are those that `dataset` was read with. If a fold's
/// preprocessing differs, the data is decoded again that way, and the hashes are stored beside the cache.
std::vector<int> seen_rows(const checkpoints::Provenance& provenance, const datasets::Dataset& dataset,
                           const settings::Settings& settings);

}  // namespace cleanfold::planning
