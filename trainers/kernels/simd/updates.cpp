// Optimizer kernels over the flat parameter buffer.

#include "trainers/kernels/simd/simd.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {

float Simd::sum_of_squares(Index count, const float* values) const {
  constexpr Index chains = 4;  // independent sums hide the FMA latency
  Vector sums[chains] = {};
  Index done = 0;
  for (; done + chains * width <= count; done += chains * width) {
    for (Index i = 0; i < chains; ++i) {
      const Vector some = load(values + done + i * width);
      sums[i] = fma(some, some, sums[i]);
    }
  }
  Vector sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for_vectors(count - done, [&](Index at, auto lanes) {
    const Vector some = lanes.load(values + done + at);
    sum = fma(some, some, sum);
  });
  float total = 0;
  for (int lane = 0; lane < width; ++lane) total += sum[lane];
  return total;
}

void Simd::adam(Index count, const AdamStep& step, const float* gradients, float* values, float* means,
                float* squares) const {
  // The moments of a dead unit decay into denormal numbers, on which some processors are 100 times slower.
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  for_vectors(count, [=](Index at, auto lanes) {
    const Vector value = lanes.load(values + at);
    const Vector gradient = fma(value, splat(step.decay), lanes.load(gradients + at));
    const Vector old_mean = lanes.load(means + at);
    const Vector mean = fma(gradient - old_mean, splat(step.beta1_rest), old_mean);
    const Vector square = fma(gradient * step.beta2_rest, gradient, lanes.load(squares + at) * step.beta2);
    const Vector deviation = fma(root(square), splat(step.deviation_scale), splat(step.eps));
    lanes.store(means + at, mean);
    lanes.store(squares + at, square);
    lanes.store(values + at, value * step.kept_weight - step.rate * mean / deviation);
  });
  _mm_setcsr(mode);
}

const Kernels* instance() {
  static constexpr Simd simd;
  return &simd;
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
