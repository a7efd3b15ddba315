// The transforms of Winograd's F(4x4, 3x3). The matrices are compile-time constants, so zeros cost nothing.

#include "trainers/kernels/simd/simd.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {
namespace {

struct Matrix {
  int rows, columns;
  float at[6][6];
};

// Toom-Cook: evaluate at five points and at infinity, multiply, interpolate. These points give smaller
// rounding errors than the usual 0, 1 and 2, and their powers are also exact in fp32.
consteval Matrix matrix_of(TileTransform transform) {
  constexpr double points[] = {0, 0.625, -0.625, 1.5, -1.5};
  const bool of_weights = transform == TileTransform::weights || transform == TileTransform::weight_gradient;
  const bool transposed = transform == TileTransform::output || transform == TileTransform::weight_gradient;
  const int size = transform == TileTransform::input ? 6 : of_weights ? 3 : 4;
  Matrix matrix{transposed ? size : 6, transposed ? 6 : size, {}};
  for (int j = 0; j < 6; ++j) {
    double polynomial[6] = {1};  // its roots are the other points
    double value = 1;            // the polynomial's value at point j
    for (int other = 0; other < 5; ++other) {
      if (other == j) continue;
      for (int k = 5; k >= 0; --k)
        polynomial[k] = (k > 0 ? polynomial[k - 1] : 0) - points[other] * polynomial[k];
      if (j < 5) value *= points[j] - points[other];
    }
    double power = of_weights ? 1 / value : 1;
    for (int k = 0; k < size; ++k) {
      const double entry = size == 6 ? polynomial[k] : j < 5 ? power : k == size - 1 ? 1 : 0;
      (transposed ? matrix.at[k][j] : matrix.at[j][k]) = static_cast<float>(entry);
      if (j < 5) power *= points[j];
    }
  }
  return matrix;
}

template <TileTransform Transform>
[[gnu::always_inline]] inline Vector row_times(int row, const Vector* values) {
  constexpr Matrix matrix = matrix_of(Transform);
  Vector sum = -Vector{};  // the compiler can omit an addition to -0.0
#pragma GCC unroll 6
  for (int k = 0; k < matrix.columns; ++k) {
    if (matrix.at[row][k] != 0) sum += matrix.at[row][k] * values[k];
  }
  return sum;
}

template <TileTransform Transform>
void transform_tile(Index count, const float* const* sources, float* const* targets) {
  constexpr int from = matrix_of(Transform).columns;
  constexpr int to = matrix_of(Transform).rows;
  for_vectors(count, [&](Index offset, auto lanes) {
    Vector half[to][from];
#pragma GCC unroll 6
    for (int x = 0; x < from; ++x) {
      Vector column[from];
#pragma GCC unroll 6
      for (int y = 0; y < from; ++y) {
        const float* source = sources[y * from + x];
        column[y] = source != nullptr ? lanes.load(source + offset) : Vector{};
      }
#pragma GCC unroll 6
      for (int y = 0; y < to; ++y) half[y][x] = row_times<Transform>(y, column);
    }
#pragma GCC unroll 6
    for (int y = 0; y < to; ++y) {
#pragma GCC unroll 6
      for (int x = 0; x < to; ++x) {
        float* target = targets[y * to + x];
        if (Transform == TileTransform::output && target == nullptr) continue;
        Vector value = row_times<Transform>(x, half[y]);
        if (Transform == TileTransform::weight_gradient) value += lanes.load(target + offset);
        lanes.store(target + offset, value);
      }
    }
  });
}

}  // namespace

void Simd::transform(TileTransform transform, Index count, const float* const* sources,
                     float* const* targets) const {
  using enum TileTransform;
  constexpr decltype(&transform_tile<input>) all[] = {transform_tile<input>, transform_tile<weights>,
                                                      transform_tile<output>, transform_tile<output_gradient>,
                                                      transform_tile<weight_gradient>};
  all[static_cast<int>(transform)](count, sources, targets);
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
