#pragma once

#include "trainers/kernels/kernels.hpp"

namespace cleanfold::trainers::kernels {

/// One forward and backward pass of per-channel normalisation, fused with a residual addition and a ReLU.
class Normalization {
 public:
  /// Normalises with the statistics of `x`, which must outlive this object.
  Normalization(const Engine& engine, Rows rows, const float* x);
  /// Normalises with the given statistics.
  Normalization(const Engine& engine, Rows rows, const float* x, const float* mean, const float* variance);

  std::span<const float> mean() const { return mean_; }
  /// Without Bessel's correction.
  std::span<const float> variance() const { return variance_; }

  /// `residual` may be null.
  void forward(const float* weight, const float* bias, double eps, const float* residual, bool relu,
               float* y);

  /// Null for a gradient that is not needed. The weight and bias gradients are accumulated.
  struct Gradients {
    float* x;
    float* residual;
    float* weight;
    float* bias;
  };
  /// `y` is read only if there was a residual and a ReLU.
  void backward(const float* y, const float* dy, const Gradients& gradients) const;

 private:
  Index blocks() const;
  /// Calls `visit(block, rows, offset)` for all blocks of rows.
  void for_blocks(const auto& visit) const;

  Engine engine_;
  Rows rows_;
  const float* x_;
  bool fixed_;
  bool relu_ = false;
  bool had_residual_ = false;
  std::vector<float> mean_, variance_, inverse_deviation_, scale_, shift_;
};

}  // namespace cleanfold::trainers::kernels
