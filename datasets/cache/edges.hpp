#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/files.hpp"

namespace cleanfold::datasets {

/// The row indices of two samples in the cache, the lower first.
using Edge = std::array<std::int64_t, 2>;

/// Reads a graph's edges from their cache file. They are sorted, with no duplicates and no self-loops. Throws
/// if the file is truncated or damaged.
std::vector<Edge> read_edges(const fs::path& file);

/// Writes edges of that form, at least one, to a file in `folder` that is named by their hash. An intact
/// existing file is reused.
fs::path store_edges(const std::vector<Edge>& edges, const fs::path& folder);

}  // namespace cleanfold::datasets
