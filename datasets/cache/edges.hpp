#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/files.hpp"

namespace cleanfold {

/// Two rows of the sample cache, the lower first.
using Edge = std::array<std::int64_t, 2>;

/// A graph's edges from the file that the cache keeps them in: sorted, each once, and none from a node to
/// itself. Throws if the file is not whole.
std::vector<Edge> read_edges(const fs::path& file);

/// Writes such edges, at least one, to a file in `folder` that is named by its content, unless it is there.
fs::path store_edges(const std::vector<Edge>& edges, const fs::path& folder);

}  // namespace cleanfold
