// Both steps are one matrix for each sample and axis. So no shape depends on a draw, as a CUDA graph
// requires.

#include "trainers/feed/smoothing.hpp"

#include <ATen/ATen.h>

#include "trainers/device/backend.hpp"

namespace cleanfold::trainers {
namespace {

// [batch, length, length]. `places` counts the positions, and `deviations` is [batch, 1, 1].
at::Tensor blur_matrices(const at::Tensor& places, const at::Tensor& deviations) {
  const at::Tensor distances = (places.unsqueeze(1) - places).abs() / deviations.clamp_min(0.01);
  const at::Tensor weights = (distances.clamp_max(5).square() / -2).exp().masked_fill(distances > 4, 0);
  return weights / weights.sum(2, /*keepdim=*/true);
}

// Each row of the result is a blend of the two rows of `matrices` at the nearest coarse pixels.
at::Tensor at_low_resolution(const at::Tensor& matrices, const at::Tensor& places, const at::Tensor& sizes) {
  const at::Tensor coarse = ((places.unsqueeze(1) + 0.5) / sizes - 0.5).clamp_min(0);
  const auto rows_at = [&](const at::Tensor& index) {
    return matrices.gather(
        1, ((index + 0.5) * sizes).to(at::kLong).clamp_max(places.size(0) - 1).expand_as(matrices));
  };
  return at::lerp(rows_at(coarse.floor()), rows_at(coarse.ceil()), coarse.frac());
}

}  // namespace

at::Tensor draw_smoothing(const DrawContext& context) {
  const settings::Settings::Augment& settings = context.settings;
  const double finest = context.spacing.empty() ? 1 : std::ranges::min(context.spacing);
  at::Tensor draws = at::empty({context.axes(), 2, context.samples()}, at::kFloat);
  auto values = draws.accessor<float, 3>();
  for (std::int64_t i = 0; i < context.samples(); ++i) {
    Random random = context.stream(i, "smoothing");
    const double deviation = context.gets(i, "blur") * settings.blur * (1 + random.uniform()) / 2;
    const double size =
        1 + context.gets(i, "low_resolution") * (settings.low_resolution - 1) * random.uniform();
    for (std::int64_t axis = 0; axis < context.axes(); ++axis) {
      values[axis][0][i] = static_cast<float>(deviation * finest / context.spacing_of(axis));
      values[axis][1][i] = static_cast<float>(std::max(1.0, size * finest / context.spacing_of(axis)));
    }
  }
  return draws;
}

at::Tensor smoothed(at::Tensor inputs, const at::Tensor& draws) {
  const NoTf32Guard no_tf32;
  for (std::int64_t axis = 0; axis < draws.size(0); ++axis) {
    const at::Tensor places = at::arange(inputs.size(2 + axis), draws.options());
    const at::Tensor own = draws[axis].view({2, -1, 1, 1});
    inputs = along_axis(inputs, at_low_resolution(blur_matrices(places, own[0]), places, own[1]), 2 + axis);
  }
  return inputs.contiguous();
}

}  // namespace cleanfold::trainers
