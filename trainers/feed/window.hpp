#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "base/random.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold::trainers {

/// A spatial box in a sample, without the channel axis. The box may extend outside the sample.
struct Window {
  std::vector<std::int64_t> corner, size;

  static Window whole(std::vector<std::int64_t> grid) {
    return {std::vector<std::int64_t>(grid.size()), std::move(grid)};
  }
  std::int64_t end(std::size_t axis) const { return corner[axis] + size[axis]; }
  bool empty() const { return std::ranges::count(size, 0) > 0; }
  Window intersection(const Window& other) const;

  /// A view of the part of `values` inside the box. The last axes of `values` are the spatial axes.
  at::Tensor inside(at::Tensor values) const;
  /// Pads the result of inside(), for a sample of shape `grid`, to the window's size.
  at::Tensor padded(const at::Tensor& inner, c10::IntArrayRef grid, double fill) const;
  /// The reverse of padded(), as a view.
  at::Tensor unpadded(at::Tensor values, c10::IntArrayRef grid) const;
};

/// Draws a training patch from `box`, which is on the sample's `grid`. The result is relative to `box`.
/// With probability `foreground`, the patch is centred on a foreground position, as
/// far as the edges allow; each foreground class of the case is equally likely. If the sample is shorter than
/// the patch along an axis, the patch contains that whole axis.
Window draw_patch(const datasets::MaskCache& masks, int row, c10::IntArrayRef grid, const Window& box,
                  c10::IntArrayRef patch, double foreground, Random random);

/// Evenly spaced windows that cover the grid. Neighbours overlap by at least the fraction `overlap`.
std::vector<Window> sliding_windows(c10::IntArrayRef grid, c10::IntArrayRef patch, double overlap);

}  // namespace cleanfold::trainers
