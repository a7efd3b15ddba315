// Matrix products in register tiles. A tile is a few rows of a few vectors, and uses almost all registers.

#include "trainers/kernels/simd/simd.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {
namespace {

// Eight rows are enough to hide the latency of a multiply-add, and their addresses still fit in registers.
constexpr int most_rows(int vectors) {
  return vectors == most_vectors ? 6 : 8;
}

Index vectors_in(Index floats) {
  return (floats + width - 1) / width;
}

// Calls `visit.operator()<count>()`, for a count from 1 to Most.
template <int Most>
[[gnu::always_inline]] inline void with_constant(Index count, const auto& visit) {
  if (count >= Most) {
    visit.template operator()<Most>();
  } else if constexpr (Most > 1) {
    with_constant<Most - 1>(count, visit);
  }
}

// Calls `visit.operator()<rows>(first)` for tiles that cover `count` rows. The last two tiles split the
// remainder evenly, because a tile of one or two rows is memory-bound.
template <int Most>
[[gnu::always_inline]] inline void for_tiles(Index count, const auto& visit) {
  for (Index first = 0; first < count;) {
    const Index left = count - first;
    const Index rows = left >= Index{2} * Most ? Most : left > Most ? (left + 1) / 2 : left;
    with_constant<Most>(rows, [&]<int Rows>() { visit.template operator()<Rows>(first); });
    first += rows;
  }
}

// Adds one row of a panel, times `factor_of(row)`, to each row of the tile.
template <int Rows, int Vectors>
[[gnu::always_inline]] inline void add_products(Vector (&sums)[Rows][Vectors], const float* panel,
                                                const auto& factor_of) {
  Vector values[Vectors];
#pragma GCC unroll 4
  for (Index v = 0; v < Vectors; ++v) values[v] = load(panel + v * width);
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
    const Vector factor = splat(factor_of(row));
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = fma(factor, values[v], sums[row][v]);
  }
}

template <int Rows, int Vectors>
[[gnu::noinline]] void product_tile(const Product& product, const Pixel* pixels) {
  Vector sums[Rows][Vectors] = {};
  const float* sources[Rows];
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) sources[row] = product.source + pixels[row].source;
  for (const Segment& segment : product.segments) {
    const float* panel = product.panel + Index{segment.weight} * Vectors * width;
    Index k = segment.source;
    const Index end = k + segment.length;
    do {
      add_products(sums, panel, [&](int row) { return sources[row][k]; });
      panel += Index{Vectors} * width;
    } while (++k < end);
  }
  const bool accumulate = product.accumulate;
  const bool rectify = product.relu;
  const float* const biases = product.bias;
  float* const targets = product.target;
  const Index columns = product.columns;
#pragma GCC unroll 4
  for (Index v = 0; v < Vectors; ++v) {
    const auto finish = [&](auto lanes) __attribute__((always_inline)) {
      const Vector bias = biases != nullptr ? lanes.load(biases + v * width) : Vector{};
#pragma GCC unroll 8
      for (int row = 0; row < Rows; ++row) {
        float* target = targets + pixels[row].target + v * width;
        const Vector sum = sums[row][v] + (accumulate ? lanes.load(target) : bias);
        lanes.store(target, rectify ? relu(sum) : sum);
      }
    };
    v + 1 < Vectors || columns % width == 0 ? finish(AllLanes()) : finish(Lanes(columns % width));
  }
}

// Both operands of an outer product are copied to buffers. In the original tensors the pixel stride is a
// power of two, so all pixels would map to a few cache sets.
constexpr Index gradient_stride = 80;
static_assert(OuterProduct::most_rows <= gradient_stride && gradient_stride % width == 0);

// `last` is the lane mask for the panel's last vector.
template <int Rows, int Vectors>
[[gnu::noinline]] void outer_tile(Index pixels, const float* gradient, const float* panel, float* weights,
                                  Index row_stride, auto last) {
  Vector sums[Rows][Vectors] = {};
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) __builtin_prefetch(weights + row * row_stride + v * width, 1);
  }
  do {
    add_products(sums, panel, [&](int row) { return gradient[row]; });
    panel += Index{Vectors} * width;
    gradient += gradient_stride;
  } while (--pixels > 0);
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v) {
      float* to = weights + row * row_stride + v * width;
      v + 1 < Vectors ? store(to, load(to) + sums[row][v]) : last.store(to, last.load(to) + sums[row][v]);
    }
  }
}

template <int Vectors>
void outer_panel(const OuterProduct& product, const float* gradient, const float* source, float* weights,
                 auto last) {
  alignas(64) float panel[OuterProduct::most_pixels * Vectors * width];
  float* to = panel;
  for (const Pixel& pixel : product.pixels) {
#pragma GCC unroll 4
    for (Index v = 0; v < Vectors; ++v, to += width) {
      const float* from = source + pixel.source + v * width;
      store(to, v + 1 < Vectors ? load(from) : last.load(from));
    }
  }
  for_tiles<most_rows(Vectors)>(product.rows, [&]<int Rows>(Index row) {
    outer_tile<Rows, Vectors>(static_cast<Index>(product.pixels.size()), gradient + row, panel,
                              weights + row * product.row_stride, product.row_stride, last);
  });
}

// Interleaving the two halves of a square matrix log2(width) times transposes it.
[[gnu::always_inline]] inline void transpose(Vector (&square)[width]) {
#pragma GCC unroll 4
  for (int round = 1; round < width; round *= 2) {
    Vector zipped[width];
#pragma GCC unroll 8
    for (Index i = 0; i < width / 2; ++i) {
      zipped[2 * i] = zip_low(square[i], square[i + width / 2]);
      zipped[2 * i + 1] = zip_high(square[i], square[i + width / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) square[i] = zipped[i];
  }
}

}  // namespace

void Simd::pack(float* panel, Index rows, Index columns, const float* matrix, Index stride) const {
  const Index padded = vectors_in(columns) * width;
  for (Index row = 0; row < rows; ++row) {
    for_vectors(columns, [&](Index column, auto lanes) {
      store(panel + row * padded + column, lanes.load(matrix + row * stride + column));
    });
  }
}

void Simd::pack_transposed(float* panel, Index rows, Index columns, const float* matrix, Index stride) const {
  const Index padded = vectors_in(columns) * width;
  for (Index column = 0; column < columns; column += width) {
    for_vectors(rows, [&](Index row, auto lanes) {
      Vector square[width];
#pragma GCC unroll 16
      for (int i = 0; i < width; ++i)
        square[i] = column + i < columns ? lanes.load(matrix + (column + i) * stride + row) : Vector{};
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < width; ++i) {
        if (row + i < rows) store(panel + (row + i) * padded + column, square[i]);
      }
    });
  }
}

void Simd::multiply(const Product& product) const {
  with_constant<most_vectors>(vectors_in(product.columns), [&]<int Vectors>() {
    for_tiles<most_rows(Vectors)>(static_cast<Index>(product.pixels.size()), [&]<int Rows>(Index first) {
      product_tile<Rows, Vectors>(product, &product.pixels[first]);
    });
  });
}

void Simd::multiply(const OuterProduct& product) const {
  alignas(64) float gradient[OuterProduct::most_pixels * gradient_stride];
  float* to = gradient;
  for (const Pixel& pixel : product.pixels) {
    for_vectors(product.rows, [&](Index row, auto lanes) {
      store(to + row, lanes.load(product.gradient + pixel.target + row));
    });
    to += gradient_stride;
  }
  for (const Segment& segment : product.segments) {
    for (Index done = 0; done < segment.length; done += panel_width()) {
      const Index left = segment.length - done;
      with_constant<most_vectors>(vectors_in(left), [&]<int Vectors>() {
        const float* source = product.source + segment.source + done;
        float* weights = product.weights + segment.weight + done;
        left >= Index{Vectors} * width
            ? outer_panel<Vectors>(product, gradient, source, weights, AllLanes())
            : outer_panel<Vectors>(product, gradient, source, weights, Lanes(left % width));
      });
    }
  }
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
