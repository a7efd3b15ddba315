#include "trainers/feed/warp.hpp"

#include <ATen/ATen.h>

#include <numbers>

#include "trainers/device/backend.hpp"
#include "trainers/objectives/objective.hpp"

// Matrices map output coordinates to input coordinates. x comes first, and each axis runs from -1 to 1.

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t control_points = 7;  // along each axis: four spans of a cubic B-spline

double radians(double degrees) {
  return degrees * std::numbers::pi / 180;
}

// Composes the matrix with a rotation in the plane of z and `axis`, that is rigid in millimetres.
void tilt(at::TensorAccessor<double, 2> matrix, std::int64_t axis, double angle, const DrawContext& context) {
  const auto extent = [&](std::size_t from_z) {
    return static_cast<double>(context.grid[from_z]) * context.spacing_of(from_z);
  };
  const double aspect = extent(0) / extent(2 - axis);
  for (std::int64_t row = 0; row < 3; ++row) {
    const double across = matrix[row][axis];
    const double deep = matrix[row][2];
    matrix[row][axis] = across * std::cos(angle) + deep * std::sin(angle) / aspect;
    matrix[row][2] = deep * std::cos(angle) - across * std::sin(angle) * aspect;
  }
}

// [length, control points]
at::Tensor spline_basis(std::int64_t length, const at::TensorOptions& options) {
  const at::Tensor places = (at::arange(length, options) + 0.5) * (control_points - 3) / length + 1;
  const at::Tensor distances = (places.unsqueeze(1) - at::arange(control_points, options)).abs();
  return ((2 - distances).relu().pow(3) - 4 * (1 - distances).relu().pow(3)) / 6;
}

}  // namespace

at::Tensor draw_matrices(const DrawContext& context) {
  const settings::Settings::Augment& settings = context.settings;
  const std::int64_t axes = context.axes();
  const double aspect =
      static_cast<double>(context.grid[axes - 2]) / static_cast<double>(context.grid[axes - 1]);
  const bool is_axial = settings.plane == "y-x";
  const at::Tensor matrices = at::zeros({context.samples(), axes, axes + 1}, at::kDouble);
  for (std::int64_t i = 0; i < matrices.size(0); ++i) {
    Random random = context.stream(i, "affine");
    const double kept = 1 - context.gets(i, "crop") * (1 - settings.crop) * random.uniform();
    const double reach = kept / (1 + either_way(random, context.gets(i, "scale") * settings.scale));
    const double turn = radians(either_way(random, context.gets(i, "rotate") * settings.rotate));
    const double angle = is_axial ? turn : 0;
    auto matrix = matrices.accessor<double, 3>()[i];
    matrix[0][0] = matrix[1][1] = reach * std::cos(angle);
    matrix[0][1] = -reach * std::sin(angle) * aspect;
    matrix[1][0] = reach * std::sin(angle) / aspect;
    if (axes == 3) matrix[2][2] = reach;
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      matrix[axis][axes] = either_way(random, 1 - kept);
      matrix[axis][axes] += either_way(random, 2 * context.gets(i, "shift") * settings.shift);
    }
    if (!is_axial && turn != 0) tilt(matrix, settings.plane == "z-x" ? 0 : 1, turn, context);
    if (settings.tilt == 0) continue;
    for (const std::int64_t axis : {0, 1})
      tilt(matrix, axis, radians(either_way(random, context.gets(i, "tilt") * settings.tilt)), context);
  }
  return matrices.to(at::kFloat);
}

at::Tensor draw_displacements(const DrawContext& context) {
  std::vector<std::int64_t> shape = {context.samples(), context.axes()};
  shape.resize(2 + context.axes(), control_points);
  at::Tensor displacements = at::empty(shape, at::kFloat);
  const std::int64_t count = displacements.numel() / context.samples();
  for (std::int64_t i = 0; i < context.samples(); ++i) {
    Random random = context.stream(i, "elastic");
    const double most = 2 * context.gets(i, "elastic") * context.settings.elastic;
    std::generate_n(displacements.mutable_data_ptr<float>() + i * count, count,
                    [&] { return static_cast<float>(either_way(random, most)); });
  }
  return displacements;
}

void warp(const at::Tensor& matrices, const at::Tensor& displacements, at::Tensor& inputs,
          at::Tensor* masks) {
  enum : std::int64_t { linear = 0, nearest = 1, zeros = 0, border = 1 };
  const NoTf32Guard no_tf32;  // TF32 would shift positions by a fraction of a pixel
  const at::Tensor grid = at::affine_grid_generator(matrices, inputs.sizes(), /*align_corners=*/false);
  if (displacements.defined()) {
    at::Tensor field = displacements;
    for (std::int64_t axis = 2; axis < inputs.dim(); ++axis)
      field = along_axis(field, spline_basis(inputs.size(axis), field.options()), axis);
    grid.add_(field.movedim(1, -1));
  }
  inputs = at::grid_sampler(inputs, grid, linear, border, /*align_corners=*/false);
  if (masks == nullptr) return;
  const at::Tensor raised = (*masks - ignored_target).unsqueeze(1).to(at::kFloat);  // 0 now means "ignored"
  *masks = at::grid_sampler(raised, grid, nearest, zeros, false).squeeze(1).to(at::kLong) + ignored_target;
}

}  // namespace cleanfold::trainers
