#pragma once

#include "trainers/feed/draws.hpp"

namespace cleanfold::trainers {

/// [batch, axes, axes + 1], as affine_grid takes them: the crop, rotation, tilt, zoom and shift.
at::Tensor draw_matrices(const DrawContext& context);
/// [batch, axes, control points...]: how far each control point of a B-spline moves along x, y and z.
at::Tensor draw_displacements(const DrawContext& context);

/// Resamples `inputs`, and `masks` unless it is null, in one interpolation. `displacements` may be undefined.
void warp(const at::Tensor& matrices, const at::Tensor& displacements, at::Tensor& inputs, at::Tensor* masks);

}  // namespace cleanfold::trainers
