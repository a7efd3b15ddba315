// Max-pooling.

#include "trainers/kernels/simd/simd.hpp"

namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD {

void Simd::max_pool(const Windows& windows, const float* x, float* y, float* choices) const {
  for (const Pixel& pixel : windows.pixels) {
    for_vectors(windows.channels, [=](Index channel, auto lanes) {
      Vector best = splat(-__builtin_inff());
      Vector choice{};
      Vector place{};
      for (const Segment& segment : windows.segments) {
        const Vector value = lanes.load(x + pixel.source + segment.source + channel);
        choice = value > best ? place : choice;
        best = value > best ? value : best;
        choice = value != value ? place : choice;  // NOLINT(misc-redundant-expression): a NaN wins
        best = value != value ? value : best;      // NOLINT(misc-redundant-expression)
        place += 1;
      }
      lanes.store(y + pixel.target + channel, best);
      lanes.store(choices + pixel.target + channel, choice);
    });
  }
}

void Simd::max_pool_gradient(const Windows& windows, const float* dy, const float* choices, float* dx) const {
  for (const Pixel& pixel : windows.pixels) {
    for_vectors(windows.channels, [=](Index channel, auto lanes) {
      const Vector gradient = lanes.load(dy + pixel.target + channel);
      const Vector choice = lanes.load(choices + pixel.target + channel);
      Vector place{};
      for (const Segment& segment : windows.segments) {
        float* to = dx + pixel.source + segment.source + channel;
        lanes.store(to, lanes.load(to) + (choice == place ? gradient : Vector{}));
        place += 1;
      }
    });
  }
}

}  // namespace cleanfold::trainers::kernels::CLEANFOLD_SIMD
