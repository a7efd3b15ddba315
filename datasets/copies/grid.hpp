#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "datasets/geometry/taps.hpp"

namespace cleanfold::datasets::copies {

/// Along z, y and x. An image has a z of 1.
using Shape = std::array<int, 3>;

inline int volume_of(const Shape& shape) {
  return shape[0] * shape[1] * shape[2];
}

/// A grey image or volume, with x running fastest.
struct Grid {
  Shape shape{};
  std::vector<float> values;
};

/// A 1D filter: output i along `axis` is the weighted sum that taps[i] defines.
Grid filter(const Grid& grid, int axis, const std::vector<Taps>& taps);

/// Linear and antialiased.
Grid resize(Grid grid, const Shape& shape);

/// A binomial filter along each axis, whose variance is `passes` / 2 square pixels.
Grid blur(Grid grid, int passes);

/// Reverses each axis whose bit is set in `axes`.
Grid mirror(Grid grid, unsigned axes);

/// A unit vector in fixed point, so that dot products are fast and the same on every platform.
using UnitVector = std::vector<std::int16_t>;

/// Normalizes `values` to length 1. A zero vector stays zero.
UnitVector unit_vector(std::span<const float> values);

/// The dot product, which for two complete unit vectors is their cosine. `b` is at least as long as `a`.
float dot(std::span<const std::int16_t> a, std::span<const std::int16_t> b);

}  // namespace cleanfold::datasets::copies
