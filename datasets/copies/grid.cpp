#include "datasets/copies/grid.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::datasets::copies {
namespace {

constexpr float unit_length = 16384;

std::size_t stride_of(const Shape& shape, int axis) {
  return axis == 2 ? 1 : static_cast<std::size_t>(shape[2]) * (axis == 1 ? 1 : shape[1]);
}

// The kernel [1, 2, 1] / 4. The first and last values stay unchanged, so that a linear ramp stays linear. On
// an axis of at most 16 values they are blurred too, as so short an axis needs their detail.
void blur_once(const Grid& grid, int axis, std::vector<float>& out) {
  const std::vector<float>& in = grid.values;
  const std::size_t stride = stride_of(grid.shape, axis);
  const std::size_t block = stride * grid.shape[axis];
  const float inward = grid.shape[axis] > 16 ? 0 : 0.25F;
  for (std::size_t i = stride; i < in.size() - stride; ++i)
    out[i] = (in[i - stride] + in[i + stride] + 2 * in[i]) / 4;
  for (std::size_t start = 0; start < in.size(); start += block) {
    for (std::size_t first = start; first < start + stride; ++first) {
      const std::size_t last = first + block - stride;
      out[first] = in[first] + inward * (in[first + stride] - in[first]);
      out[last] = in[last] + inward * (in[last - stride] - in[last]);
    }
  }
}

}  // namespace

Grid filter(const Grid& grid, int axis, const std::vector<Taps>& taps) {
  Grid result{grid.shape};
  result.shape[axis] = static_cast<int>(taps.size());
  result.values.resize(volume_of(result.shape));
  const std::size_t stride = stride_of(grid.shape, axis);
  float* out = result.values.data();
  for (std::size_t start = 0; start < grid.values.size(); start += stride * grid.shape[axis]) {
    for (const Taps& own : taps) {
      const float* in = &grid.values[start + own.first * stride];
      if (stride == 1) {
        double sum = 0;
        for (const double weight : own.weights) sum += weight * *in++;
        *out = static_cast<float>(sum);
      } else {
        for (const double weight : own.weights) {
          for (std::size_t i = 0; i < stride; ++i) out[i] += static_cast<float>(weight) * in[i];
          in += stride;
        }
      }
      out += stride;
    }
  }
  return result;
}

Grid resize(Grid grid, const Shape& shape) {
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.shape[axis] != shape[axis])
      grid = filter(grid, axis, taps_for(Fit::resize, grid.shape[axis], shape[axis]));
  }
  return grid;
}

Grid blur(Grid grid, int passes) {
  std::vector<float> blurred(grid.values.size());
  for (int axis = 0; axis < 3; ++axis) {
    for (int pass = 0; pass < passes && grid.shape[axis] > 1; ++pass) {
      blur_once(grid, axis, blurred);
      grid.values.swap(blurred);
    }
  }
  return grid;
}

Grid mirror(Grid grid, unsigned axes) {
  for (int axis = 0; axis < 3; ++axis) {
    if ((axes >> axis & 1) == 0) continue;
    const std::size_t stride = stride_of(grid.shape, axis);
    const std::size_t block = stride * grid.shape[axis];
    for (std::size_t start = 0; start < grid.values.size(); start += block) {
      float* low = &grid.values[start];
      for (float* high = low + block - stride; low < high; low += stride, high -= stride)
        std::swap_ranges(low, low + stride, high);
    }
  }
  return grid;
}

UnitVector unit_vector(std::span<const float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  const float scale = squares > 0 ? static_cast<float>(unit_length / std::sqrt(squares)) : 0;
  UnitVector unit(values.size());
  for (std::size_t i = 0; i < unit.size(); ++i)
    unit[i] = static_cast<std::int16_t>(values[i] * scale + std::copysign(0.5F, values[i]));
  return unit;
}

float dot(std::span<const std::int16_t> a, std::span<const std::int16_t> b) {
  std::int32_t sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return static_cast<float>(sum) / (unit_length * unit_length);
}

}  // namespace cleanfold::datasets::copies
