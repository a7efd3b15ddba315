#pragma once

#include "trainers/kernels/stencil.hpp"

namespace cleanfold::trainers::kernels {

/// A max-pool for one input shape, with any number of spatial axes.
class MaxPool {
 public:
  MaxPool(const Engine& engine, Geometry geometry, Index channels);

  const std::vector<Index>& output_grid() const { return output_grid_; }
  /// `choices` has the shape of `y`, and gets the argmax indices for backward().
  void forward(const float* x, float* y, float* choices) const;
  void backward(const float* dy, const float* choices, float* dx) const;

 private:
  Engine engine_;
  std::vector<Index> output_grid_;
  Index batch_, channels_;
  Index input_size_, output_size_;  // of one sample
  std::vector<Region> regions_;     // of one sample
  std::vector<std::vector<Segment>> places_;
};

}  // namespace cleanfold::trainers::kernels
