#pragma once

#include "trainers/feed/draws.hpp"

namespace cleanfold::trainers {

/// [axes, 2, batch]: the deviation of the blur, and the size of the coarser pixels. Both are the same in
/// millimetres along all axes, so thick slices are hardly changed.
at::Tensor draw_smoothing(const DrawContext& context);

/// Blurs each sample, takes it at the lower resolution by nearest neighbour, and interpolates back linearly.
at::Tensor smoothed(at::Tensor inputs, const at::Tensor& draws);

}  // namespace cleanfold::trainers
