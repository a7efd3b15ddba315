#pragma once

#include <vector>

#include "datasets/cache/sample_cache.hpp"

namespace cleanfold {

/// For each row, the first of the rows that are copies of one image or volume: identical, recompressed,
/// resized, brightened, shifted a little or mirrored. Empty if there are none, and for rows of features.
/// Blank images are copies of nothing. The time is O(n log n), and the result depends on the cache alone.
std::vector<int> find_copies(const SampleCache& cache);

}  // namespace cleanfold
