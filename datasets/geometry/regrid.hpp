#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "datasets/geometry/affine.hpp"

namespace cleanfold::datasets {

/// The map from new indices to old indices for a resize from `from` to `to`, as with align_corners=False.
Affine stretching_back(const Extent& from, const Extent& to);

/// Resamples `classes` from size `from` to size `to` by nearest neighbour. `back` maps output indices to
/// input indices. A tie goes to the higher index, and a position outside the input gets `outside`.
std::vector<std::uint8_t> regrid(std::span<const std::uint8_t> classes, const Extent& from, const Extent& to,
                                 const Affine& back, std::uint8_t outside);

}  // namespace cleanfold::datasets
