#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "base/random.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold {

/// A box on a sample's grid, without the axis of channels. It may reach outside the sample.
struct Window {
  std::vector<std::int64_t> corner, size;

  /// The part of `values` that lies inside, as a view. The grid is their last axes.
  at::Tensor inside(at::Tensor values) const;
  /// What inside() gave for a sample of `grid`, brought to the window's size.
  at::Tensor padded(const at::Tensor& inner, c10::IntArrayRef grid, double fill) const;
  /// The reverse of padded(), as a view.
  at::Tensor unpadded(at::Tensor values, c10::IntArrayRef grid) const;
};

/// A patch to train on. With probability `foreground` it is centred on a position of one of the case's
/// foreground classes, each equally often, as far as the edges allow. An axis that is shorter than the
/// patch lies whole within it.
Window draw_patch(const MaskCache& masks, int row, c10::IntArrayRef grid, c10::IntArrayRef patch,
                  double foreground, Random random);

/// Evenly spaced windows that cover the grid, and that overlap by at least that share.
std::vector<Window> sliding_windows(c10::IntArrayRef grid, c10::IntArrayRef patch, double overlap);

}  // namespace cleanfold
