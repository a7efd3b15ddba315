// Per-channel kernels: normalisation and ReLU.

#include "trainers/kernels/simd/simd.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {
namespace {

constexpr int rows_at_once = 8;

// Calls `visit(first, count, channel, lanes)` in memory order for each strip: a few rows of one vector of
// channels. `first` is the offset of the strip's first row. Per-channel values are thus loaded once per
// strip.
[[gnu::always_inline]] inline void for_strips(Rows rows, const auto& visit) {
  const auto strips = [&](Index row, Index count) __attribute__((always_inline)) {
    for_vectors(rows.channels, [&](Index channel, auto lanes) __attribute__((always_inline)) {
      visit(row * rows.channels + channel, count, channel, lanes);
    });
  };
  Index row = 0;
  for (; row + rows_at_once <= rows.count; row += rows_at_once) strips(row, rows_at_once);
  if (row < rows.count) strips(row, rows.count - row);
}

// The gradient before the ReLU, for one vector of channels.
template <typename Lanes>
class Unrectified {
 public:
  Unrectified(const AffineGradient& back, Index channel, Lanes lanes)
      : back_(back),
        lanes_(lanes),
        scale_(lanes.load(back.affine.scale + channel)),
        shift_(lanes.load(back.affine.shift + channel)) {}

  Vector operator()(Index at, Vector x) const {
    const Vector dy = lanes_.load(back_.dy + at);
    if (!back_.affine.relu) return dy;
    return through_relu(back_.y != nullptr ? lanes_.load(back_.y + at) : fma(x, scale_, shift_), dy);
  }

 private:
  AffineGradient back_;
  Lanes lanes_;
  Vector scale_, shift_;
};

}  // namespace

void Simd::add_rows(Rows rows, const float* x, float* sums) const {
  for_strips(rows, [=](Index first, Index count, Index channel, auto lanes) {
    Vector sum{};
    for (Index i = 0; i < count; ++i) sum += lanes.load(x + first + i * rows.channels);
    lanes.store(sums + channel, lanes.load(sums + channel) + sum);
  });
}

void Simd::add_squared_deviations(Rows rows, const float* x, const float* mean, float* sums) const {
  for_strips(rows, [=](Index first, Index count, Index channel, auto lanes) {
    const Vector centre = lanes.load(mean + channel);
    Vector sum{};
    for (Index i = 0; i < count; ++i) {
      const Vector deviation = lanes.load(x + first + i * rows.channels) - centre;
      sum = fma(deviation, deviation, sum);
    }
    lanes.store(sums + channel, lanes.load(sums + channel) + sum);
  });
}

void Simd::add_gradient_sums(Rows rows, const AffineGradient& back, float* sums, float* dots) const {
  for_strips(rows, [=](Index first, Index count, Index channel, auto lanes) {
    const Unrectified gradient_at(back, channel, lanes);
    const Vector centre = lanes.load(back.mean + channel);
    Vector sum{};
    Vector dot{};
    for (Index i = 0; i < count; ++i) {
      const Index at = first + i * rows.channels;
      const Vector x = lanes.load(back.x + at);
      const Vector gradient = gradient_at(at, x);
      sum += gradient;
      dot = fma(gradient, x - centre, dot);
    }
    lanes.store(sums + channel, lanes.load(sums + channel) + sum);
    lanes.store(dots + channel, lanes.load(dots + channel) + dot);
  });
}

void Simd::apply(Rows rows, const Affine& affine, const float* x, const float* residual, float* y) const {
  for_strips(rows, [=](Index first, Index count, Index channel, auto lanes) {
    const Vector scale = lanes.load(affine.scale + channel);
    const Vector shift = lanes.load(affine.shift + channel);
    for (Index i = 0; i < count; ++i) {
      const Index at = first + i * rows.channels;
      Vector value = fma(lanes.load(x + at), scale, shift);
      if (residual != nullptr) value += lanes.load(residual + at);
      lanes.store(y + at, affine.relu ? relu(value) : value);
    }
  });
}

void Simd::input_gradient(Rows rows, const AffineGradient& back, const float* offset, const float* slope,
                          float* dx, float* d_residual) const {
  for_strips(rows, [=](Index first, Index count, Index channel, auto lanes) {
    const Unrectified gradient_at(back, channel, lanes);
    const Vector centre = lanes.load(back.mean + channel);
    const Vector scale = lanes.load(back.affine.scale + channel);
    const Vector level = lanes.load(offset + channel);
    const Vector tilt = lanes.load(slope + channel);
    for (Index i = 0; i < count; ++i) {
      const Index at = first + i * rows.channels;
      const Vector x = lanes.load(back.x + at);
      const Vector gradient = gradient_at(at, x);
      if (dx != nullptr) lanes.store(dx + at, fma(centre - x, tilt, gradient - level) * scale);
      if (d_residual != nullptr) lanes.store(d_residual + at, gradient);
    }
  });
}

void Simd::relu_gradient(Index count, const float* y, const float* dy, float* dx) const {
  for_vectors(count, [=](Index at, auto lanes) {
    lanes.store(dx + at, through_relu(lanes.load(y + at), lanes.load(dy + at)));
  });
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
