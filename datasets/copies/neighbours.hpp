#pragma once

#include "datasets/copies/grid.hpp"

namespace cleanfold::datasets::copies {

/// For each vector, the indices of its `count` nearest neighbours, nearest first; fewer if there are no more.
/// Exact for up to 512 vectors. Beyond that it is approximate: random projection trees, in O(n log n).
std::vector<std::vector<int>> nearest_neighbours(const std::vector<UnitVector>& vectors, std::size_t count);

}  // namespace cleanfold::datasets::copies
