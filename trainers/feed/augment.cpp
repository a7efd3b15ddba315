#include "trainers/feed/augment.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/transfer.hpp"
#include "trainers/tasks/objective.hpp"

namespace cleanfold {
namespace {

// Each kind of change has its own draws, so switching one on leaves the others as they were.
Random draws_for(std::uint64_t seed, std::string_view purpose) {
  return Random(Seeds{static_cast<std::int64_t>(seed)}.of(purpose));
}

double either_way(Random& random, double most) {
  return most * (2 * random.uniform() - 1);
}

at::Tensor flipped(const at::Tensor& batch, const std::vector<std::string>& axes,
                   std::span<const std::uint64_t> seeds) {
  std::vector<at::Tensor> samples = batch.unbind();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Random random = draws_for(seeds[i], "flip");
    std::vector<std::int64_t> chosen;
    for (const auto& [name, axis] : {std::pair("x", -1), {"y", -2}, {"z", -3}}) {
      if (random.below(2) == 1 && std::ranges::count(axes, name) > 0) chosen.push_back(axis);
    }
    if (!chosen.empty()) samples[i] = samples[i].flip(chosen);
  }
  return at::stack(samples);
}

// Where each position of the result is read from, as grid_sampler takes it: x first, each axis from -1 to 1.
at::Tensor draw_grid(const Settings::Augment& settings, std::span<const std::uint64_t> seeds,
                     const at::Tensor& inputs) {
  const std::int64_t axes = inputs.dim() - 2;
  const double aspect = static_cast<double>(inputs.size(-2)) / static_cast<double>(inputs.size(-1));
  const at::Tensor matrices = at::zeros({inputs.size(0), axes, axes + 1}, at::kDouble);
  for (std::int64_t i = 0; i < inputs.size(0); ++i) {
    Random random = draws_for(seeds[i], "affine");
    const double kept = 1 - (1 - settings.crop) * random.uniform();
    const double reach = kept / (1 + either_way(random, settings.scale));
    const double angle = either_way(random, settings.rotate) * std::numbers::pi / 180;
    auto matrix = matrices.accessor<double, 3>()[i];
    matrix[0][0] = matrix[1][1] = reach * std::cos(angle);
    matrix[0][1] = -reach * std::sin(angle) * aspect;
    matrix[1][0] = reach * std::sin(angle) / aspect;
    if (axes == 3) matrix[2][2] = reach;
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      matrix[axis][axes] = either_way(random, 1 - kept);
      matrix[axis][axes] += either_way(random, 2 * settings.shift);
    }
  }
  const ExactFloats no_tf32;  // which would move positions by a fraction of a pixel
  return at::affine_grid_generator(send(matrices.to(inputs.scalar_type()), inputs.device()), inputs.sizes(),
                                   /*align_corners=*/false);
}

void warp(const at::Tensor& grid, at::Tensor& inputs, at::Tensor* masks) {
  enum : std::int64_t { linear = 0, nearest = 1, zeros = 0, border = 1 };
  inputs = at::grid_sampler(inputs, grid, linear, border, /*align_corners=*/false);
  if (masks == nullptr) return;
  const at::Tensor raised = (*masks - ignored_target).unsqueeze(1).to(at::kFloat);  // so that 0 is ignored
  *masks = at::grid_sampler(raised, grid, nearest, zeros, false).squeeze(1).to(at::kLong) + ignored_target;
}

at::Tensor with_other_intensities(const Settings::Augment& settings, std::span<const std::uint64_t> seeds,
                                  const at::Tensor& inputs) {
  std::vector<at::Tensor> samples = inputs.unbind();
  for (std::size_t i = 0; i < samples.size(); ++i) {
    Random random = draws_for(seeds[i], "intensity");
    const double stretch = either_way(random, settings.contrast);
    const double offset = either_way(random, settings.brightness);
    samples[i] = samples[i] + (samples[i] - samples[i].mean()) * stretch + offset;
    if (settings.noise == 0) continue;
    seed_generators(inputs.device(), random.next());
    samples[i].add_(at::randn(samples[i].sizes(), samples[i].options()), settings.noise);
  }
  return at::stack(samples);
}

bool warps(const Settings::Augment& settings) {
  return settings.crop < 1 || settings.rotate > 0 || settings.scale > 0 || settings.shift > 0;
}

bool changes_intensities(const Settings::Augment& settings) {
  return settings.brightness > 0 || settings.contrast > 0 || settings.noise > 0;
}

}  // namespace

bool augments(const Settings::Augment& settings) {
  return !settings.flip.empty() || warps(settings) || changes_intensities(settings);
}

void augment(const Settings::Augment& settings, std::span<const std::uint64_t> seeds, at::Tensor& inputs,
             at::Tensor* masks) {
  if (!settings.flip.empty()) {
    inputs = flipped(inputs, settings.flip, seeds);
    if (masks != nullptr) *masks = flipped(*masks, settings.flip, seeds);
  }
  if (warps(settings)) warp(draw_grid(settings, seeds, inputs), inputs, masks);
  if (changes_intensities(settings)) inputs = with_other_intensities(settings, seeds, inputs);
}

}  // namespace cleanfold
