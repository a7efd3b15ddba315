#pragma once

#include <vector>

#include "datasets/copies/thumbnail.hpp"

namespace cleanfold::datasets {

/// Whether samples of this shape are images or volumes.
inline bool has_images(const std::vector<std::int64_t>& shape) {
  return shape.size() >= 2 && shape.size() <= 4;
}

/// Finds rows that are copies of one image or volume: identical, recompressed, resized, brightened, slightly
/// shifted or mirrored. Returns for each row the first row of its set of copies; empty if there are no
/// copies, and for rows of features. Blank images never count as copies. Takes O(n log n) time, and the
/// result depends only on the cache.
std::vector<int> find_copies(const SampleCache& cache);

/// The same search among the samples with these content hashes. Those that `store` lacks are no copies. Near
/// copies among the rows before `first_new` may be missed, which saves comparing most of those rows.
std::vector<int> find_copies(const std::vector<std::string>& hashes, const copies::ThumbnailStore& store,
                             int first_new);

}  // namespace cleanfold::datasets
