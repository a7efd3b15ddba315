#include "trainers/kernels/pooling.hpp"

#include <algorithm>
#include <utility>

namespace cleanfold::trainers::kernels {

MaxPool::MaxPool(const Engine& engine, Geometry geometry, Index channels)
    : engine_(engine),
      output_grid_(geometry.output_grid()),
      batch_(std::exchange(geometry.batch, 1)),
      channels_(channels),
      input_size_(geometry.input_positions() * channels),
      output_size_(geometry.output_positions() * channels),
      regions_(forward_regions(geometry, channels, channels)) {
  for (const Region& region : regions_) {
    std::vector<Segment>& places = places_.emplace_back();
    for (const Region::Tap& tap : region.taps) places.push_back({static_cast<std::int32_t>(tap.source)});
  }
}

void MaxPool::forward(const float* x, float* y, float* choices) const {
  engine_.share(batch_, [&](Index begin, Index end) {
    for (Index sample = begin; sample < end; ++sample) {
      for (std::size_t i = 0; i < regions_.size(); ++i) {
        engine_.kernels->max_pool({regions_[i].pixels, places_[i], channels_}, x + sample * input_size_,
                                  y + sample * output_size_, choices + sample * output_size_);
      }
    }
  });
}

void MaxPool::backward(const float* dy, const float* choices, float* dx) const {
  engine_.share(batch_, [&](Index begin, Index end) {
    for (Index sample = begin; sample < end; ++sample) {
      float* const sums = dx + sample * input_size_;
      std::fill_n(sums, input_size_, 0.0F);
      for (std::size_t i = 0; i < regions_.size(); ++i) {
        engine_.kernels->max_pool_gradient({regions_[i].pixels, places_[i], channels_},
                                           dy + sample * output_size_, choices + sample * output_size_, sums);
      }
    }
  });
}

}  // namespace cleanfold::trainers::kernels
