#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "base/random.hpp"
#include "settings/settings.hpp"

// What the kinds of augmentation share.
namespace cleanfold::trainers {

/// The inputs of a batch's random draws.
struct DrawContext {
  const settings::Settings::Augment& settings;
  std::span<const std::uint64_t> seeds;  // one for each sample
  c10::IntArrayRef grid;
  std::span<const double> spacing;  // empty for cubic voxels

  std::int64_t samples() const { return std::ssize(seeds); }
  std::int64_t axes() const { return std::ssize(grid); }
  double spacing_of(std::size_t axis) const { return spacing.empty() ? 1 : spacing[axis]; }

  /// Each purpose has its own random stream, so enabling one kind does not change the others.
  Random stream(std::int64_t sample, std::string_view purpose) const {
    return Random(Seeds{static_cast<std::int64_t>(seeds[sample])}.of(purpose));
  }
  /// 1 if the sample gets this kind, by augment.probability; else 0.
  double gets(std::int64_t sample, const std::string& kind) const {
    const auto given = settings.probability.find(kind);
    return given == settings.probability.end() || stream(sample, "gets " + kind).uniform() < given->second
               ? 1
               : 0;
  }
};

inline double either_way(Random& random, double most) {
  return most * (2 * random.uniform() - 1);
}

/// Maps an axis of a batch by `matrices`: [new length, length], or one for each sample.
inline at::Tensor along_axis(const at::Tensor& batch, const at::Tensor& matrices, std::int64_t axis) {
  const at::Tensor lines = batch.movedim(axis, -1);
  std::vector<std::int64_t> shape = lines.sizes().vec();
  shape.back() = matrices.size(-2);
  return lines.flatten(1, -2).matmul(matrices.transpose(-1, -2)).view(shape).movedim(-1, axis);
}

}  // namespace cleanfold::trainers
