#pragma once

#include <vector>

#include "datasets/cache/sample_cache.hpp"

namespace cleanfold::datasets {

/// Finds rows that are copies of one image or volume: identical, recompressed, resized, brightened, slightly
/// shifted or mirrored. Returns for each row the first row of its set of copies; empty if there are no
/// copies, and for rows of features. Blank images never count as copies. Takes O(n log n) time, and the
/// result depends only on the cache.
std::vector<int> find_copies(const SampleCache& cache);

}  // namespace cleanfold::datasets
