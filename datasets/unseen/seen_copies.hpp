#pragma once

#include "datasets/unseen/unseen.hpp"

namespace cleanfold::datasets {

/// Adds to `seen` the samples of `unseen` that are copies of the training samples `rows`, as find_copies()
/// defines them.
/// - The training images come from the first of `caches` that can be read, or else are decoded from
/// data.path.
///   Only those that still have the content hash of their training count.
/// - Training data that is gone or damaged is no error. Returns how many of `rows` could not be compared.
/// - Writes no file.
std::size_t add_seen_copies(SeenSamples& seen, const InferenceData& unseen, const TrainingContext& training,
                            const std::vector<fs::path>& caches, const std::vector<int>& rows);

}  // namespace cleanfold::datasets
