#include "trainers/feed/augment.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "base/random.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/objectives/objective.hpp"

namespace cleanfold::trainers {
namespace {

using SeedList = std::span<const std::uint64_t>;

constexpr std::array axis_names = {"x", "y", "z"};

// Each kind of augmentation has its own random stream, so enabling one kind does not change the others.
Random draws_for(std::uint64_t seed, std::string_view purpose) {
  return Random(Seeds{static_cast<std::int64_t>(seed)}.of(purpose));
}

double either_way(Random& random, double most) {
  return most * (2 * random.uniform() - 1);
}

at::Tensor draw_flips(SeedList seeds) {
  at::Tensor flips = at::empty({std::ssize(axis_names), std::ssize(seeds)}, at::kBool);
  auto chosen = flips.accessor<bool, 2>();
  for (std::int64_t i = 0; i < flips.size(1); ++i) {
    Random random = draws_for(seeds[i], "flip");
    for (std::int64_t axis = 0; axis < flips.size(0); ++axis) chosen[axis][i] = random.below(2) == 1;
  }
  return flips;
}

// Affine matrices from output to input coordinates. x comes first, and each axis runs from -1 to 1.
at::Tensor draw_matrices(const settings::Settings::Augment& settings, SeedList seeds, c10::IntArrayRef grid) {
  const std::int64_t axes = std::ssize(grid);
  const double aspect = static_cast<double>(grid[axes - 2]) / static_cast<double>(grid[axes - 1]);
  const at::Tensor matrices = at::zeros({std::ssize(seeds), axes, axes + 1}, at::kDouble);
  for (std::int64_t i = 0; i < matrices.size(0); ++i) {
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
  return matrices.to(at::kFloat);
}

void draw_intensities(const settings::Settings::Augment& settings, SeedList seeds, AugmentationDraws& draws) {
  draws.intensities = at::empty({2, std::ssize(seeds)}, at::kFloat);
  if (settings.noise > 0) draws.noise_seeds = at::empty({std::ssize(seeds)}, at::kLong);
  auto intensities = draws.intensities.accessor<float, 2>();
  for (std::int64_t i = 0; i < std::ssize(seeds); ++i) {
    Random random = draws_for(seeds[i], "intensity");
    intensities[0][i] = static_cast<float>(either_way(random, settings.contrast));
    intensities[1][i] = static_cast<float>(either_way(random, settings.brightness));
    if (settings.noise > 0)
      draws.noise_seeds.mutable_data_ptr<std::int64_t>()[i] = static_cast<std::int64_t>(random.next());
  }
}

// Reshapes one value per sample so that the values broadcast over `batch`.
at::Tensor for_each_sample(const at::Tensor& values, const at::Tensor& batch) {
  std::vector<std::int64_t> shape(batch.dim(), 1);
  shape[0] = -1;
  return values.view(shape);
}

at::Tensor flipped(at::Tensor batch, const std::vector<std::string>& axes, const at::Tensor& flips) {
  for (std::int64_t axis = 0; axis < flips.size(0); ++axis) {
    if (std::ranges::count(axes, axis_names.at(axis)) > 0)
      batch = at::where(for_each_sample(flips[axis], batch), batch.flip(-1 - axis), batch);
  }
  return batch;
}

void warp(const at::Tensor& matrices, at::Tensor& inputs, at::Tensor* masks) {
  enum : std::int64_t { linear = 0, nearest = 1, zeros = 0, border = 1 };
  const NoTf32Guard no_tf32;  // TF32 would shift positions by a fraction of a pixel
  const at::Tensor grid = at::affine_grid_generator(matrices, inputs.sizes(), /*align_corners=*/false);
  inputs = at::grid_sampler(inputs, grid, linear, border, /*align_corners=*/false);
  if (masks == nullptr) return;
  const at::Tensor raised = (*masks - ignored_target).unsqueeze(1).to(at::kFloat);  // 0 now means "ignored"
  *masks = at::grid_sampler(raised, grid, nearest, zeros, false).squeeze(1).to(at::kLong) + ignored_target;
}

// A generator would need one call per sample seed. Instead, each value is a hash of the seed and the
// element's index, with SplitMix64's constants. The Box-Muller transform turns two 24-bit fields of the hash
// into a normal value.
at::Tensor standard_noise(const at::Tensor& seeds, const at::Tensor& like) {
  constexpr std::int64_t levels = 1 << 24;
  const auto as_signed = [](std::uint64_t value) { return static_cast<std::int64_t>(value); };
  const at::Tensor places = at::arange(like.numel() / like.size(0), seeds.options());
  const at::Tensor bits = seeds.unsqueeze(1) + places * as_signed(0x9e3779b97f4a7c15);
  bits.bitwise_xor_(bits.bitwise_right_shift(30)).mul_(as_signed(0xbf58476d1ce4e5b9));
  bits.bitwise_xor_(bits.bitwise_right_shift(27)).mul_(as_signed(0x94d049bb133111eb));
  const auto uniform = [&](int shift) {  // in (0, 1]
    return bits.bitwise_right_shift(shift).bitwise_and_(levels - 1).to(at::kFloat).add_(1).div_(levels);
  };
  const at::Tensor radius = uniform(40).log_().mul_(-2).sqrt_();
  return radius.mul_(uniform(16).mul_(2 * std::numbers::pi).cos_()).view(like.sizes());
}

bool warps(const settings::Settings::Augment& settings) {
  return settings.crop < 1 || settings.rotate > 0 || settings.scale > 0 || settings.shift > 0;
}

bool changes_intensities(const settings::Settings::Augment& settings) {
  return settings.brightness > 0 || settings.contrast > 0 || settings.noise > 0;
}

}  // namespace

bool augments(const settings::Settings::Augment& settings) {
  return !settings.flip.empty() || warps(settings) || changes_intensities(settings);
}

AugmentationDraws draw_augmentation(const settings::Settings::Augment& settings, SeedList seeds,
                                    c10::IntArrayRef grid) {
  AugmentationDraws draws;
  if (!settings.flip.empty()) draws.flips = draw_flips(seeds);
  if (warps(settings)) draws.matrices = draw_matrices(settings, seeds, grid);
  if (changes_intensities(settings)) draw_intensities(settings, seeds, draws);
  return draws;
}

void augment(const settings::Settings::Augment& settings, const AugmentationDraws& draws, at::Tensor& inputs,
             at::Tensor* masks) {
  if (draws.flips.defined()) {
    inputs = flipped(inputs, settings.flip, draws.flips);
    if (masks != nullptr) *masks = flipped(*masks, settings.flip, draws.flips);
  }
  if (draws.matrices.defined()) warp(draws.matrices, inputs, masks);
  if (draws.intensities.defined()) {
    const at::Tensor deviations = inputs - for_each_sample(inputs.flatten(1).mean(1), inputs);
    inputs = inputs + deviations * for_each_sample(draws.intensities[0], inputs) +
             for_each_sample(draws.intensities[1], inputs);
  }
  if (draws.noise_seeds.defined()) inputs.add_(standard_noise(draws.noise_seeds, inputs), settings.noise);
}

}  // namespace cleanfold::trainers
