#include "trainers/feed/augment.hpp"

#include <ATen/ATen.h>

#include <cmath>
#include <numbers>

#include "trainers/feed/smoothing.hpp"
#include "trainers/feed/warp.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor draw_flips(const DrawContext& context) {
  const auto given = context.settings.probability.find("flip");
  at::Tensor flips = at::empty({std::ssize(axis_names), context.samples()}, at::kBool);
  auto chosen = flips.accessor<bool, 2>();
  for (std::int64_t i = 0; i < flips.size(1); ++i) {
    Random random = context.stream(i, "flip");
    for (std::int64_t axis = 0; axis < flips.size(0); ++axis) {
      chosen[axis][i] = given == context.settings.probability.end() ? random.below(2) == 1
                                                                    : random.uniform() < given->second;
    }
  }
  return flips;
}

void draw_intensities(const DrawContext& context, AugmentationDraws& draws) {
  const settings::Settings::Augment& settings = context.settings;
  draws.intensities = at::empty({4, context.samples()}, at::kFloat);
  if (settings.noise > 0) draws.noise_seeds = at::empty({context.samples()}, at::kLong);
  auto intensities = draws.intensities.accessor<float, 2>();
  for (std::int64_t i = 0; i < context.samples(); ++i) {
    Random random = context.stream(i, "intensity");
    Random of_gamma = context.stream(i, "gamma");
    intensities[0][i] =
        static_cast<float>(either_way(random, context.gets(i, "contrast") * settings.contrast));
    intensities[1][i] =
        static_cast<float>(either_way(random, context.gets(i, "brightness") * settings.brightness));
    intensities[2][i] =
        static_cast<float>(std::pow(settings.gamma, either_way(of_gamma, context.gets(i, "gamma"))));
    intensities[3][i] = static_cast<float>(context.gets(i, "noise"));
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

// The curve spans each channel's own range.
at::Tensor with_gamma(const at::Tensor& inputs, const at::Tensor& exponents) {
  constexpr double tiny = 1e-12;
  const at::Tensor flat = inputs.flatten(2);
  const at::Tensor lowest = flat.amin(2, true);
  const at::Tensor powers = for_each_sample(exponents, flat);
  const at::Tensor curved = ((flat - lowest) / (flat.amax(2, true) - lowest).clamp_min(tiny)).pow(powers);
  const auto [deviation, mean] = at::std_mean(flat, 2, /*unbiased=*/false, /*keepdim=*/true);
  const auto [new_deviation, new_mean] = at::std_mean(curved, 2, /*unbiased=*/false, /*keepdim=*/true);
  const at::Tensor restored = (curved - new_mean) * (deviation / new_deviation.clamp_min(tiny)) + mean;
  return at::where(powers == 1, flat, restored).reshape(inputs.sizes());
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
  return settings.crop < 1 || settings.rotate > 0 || settings.tilt > 0 || settings.scale > 0 ||
         settings.shift > 0 || settings.elastic > 0;
}

bool smooths(const settings::Settings::Augment& settings) {
  return settings.blur > 0 || settings.low_resolution > 1;
}

bool changes_intensities(const settings::Settings::Augment& settings) {
  return settings.brightness > 0 || settings.contrast > 0 || settings.gamma > 1 || settings.noise > 0;
}

}  // namespace

bool augments(const settings::Settings::Augment& settings) {
  return !settings.flip.empty() || warps(settings) || smooths(settings) || changes_intensities(settings);
}

AugmentationDraws draw_augmentation(const DrawContext& context) {
  const settings::Settings::Augment& settings = context.settings;
  AugmentationDraws draws;
  if (!settings.flip.empty()) draws.flips = draw_flips(context);
  if (warps(settings)) draws.matrices = draw_matrices(context);
  if (settings.elastic > 0) draws.displacements = draw_displacements(context);
  if (smooths(settings)) draws.smoothing = draw_smoothing(context);
  if (changes_intensities(settings)) draw_intensities(context, draws);
  return draws;
}

void augment(const settings::Settings::Augment& settings, const AugmentationDraws& draws, at::Tensor& inputs,
             at::Tensor* masks) {
  if (draws.flips.defined()) {
    inputs = flipped(inputs, settings.flip, draws.flips);
    if (masks != nullptr) *masks = flipped(*masks, settings.flip, draws.flips);
  }
  if (draws.matrices.defined()) warp(draws.matrices, draws.displacements, inputs, masks);
  if (draws.smoothing.defined()) inputs = smoothed(inputs, draws.smoothing);
  if (draws.intensities.defined()) {
    const at::Tensor deviations = inputs - for_each_sample(inputs.flatten(1).mean(1), inputs);
    inputs = inputs + deviations * for_each_sample(draws.intensities[0], inputs) +
             for_each_sample(draws.intensities[1], inputs);
    if (settings.gamma > 1) inputs = with_gamma(inputs, draws.intensities[2]);
  }
  if (!draws.noise_seeds.defined()) return;
  inputs.add_(standard_noise(draws.noise_seeds, inputs).mul_(for_each_sample(draws.intensities[3], inputs)),
              settings.noise);
}

}  // namespace cleanfold::trainers
