#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "datasets/geometry/affine.hpp"

namespace cleanfold {

/// For a grid that is stretched from one size to another, edge to edge: from its new indices to its old.
Affine stretching_back(const Extent& from, const Extent& to);

/// `classes`, of size `from`, on a grid of size `to` whose indices `back` takes to theirs. Each position gets
/// the nearest class, the later of two that are as near, or `outside` if it lies in none of their voxels.
std::vector<std::uint8_t> regrid(std::span<const std::uint8_t> classes, const Extent& from, const Extent& to,
                                 const Affine& back, std::uint8_t outside);

}  // namespace cleanfold
