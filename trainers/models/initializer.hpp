#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// The distribution of a tensor's initial values.
struct Initializer {
  enum class Kind { constant, uniform, normal };
  Kind kind;
  double size;  // the value, the bound or the standard deviation

  static Initializer constant(double value) { return {Kind::constant, value}; }
  static Initializer uniform(double bound) { return {Kind::uniform, bound}; }
  static Initializer normal(double deviation) { return {Kind::normal, deviation}; }
  /// PyTorch's default for the weight and the bias of a linear layer or a convolution.
  static Initializer layer_default(c10::IntArrayRef weight_shape);

  /// The values depend on the seeds and the name alone, not on the device, the strides or other tensors.
  void fill(const NamedTensor& target, const Seeds& seeds) const;
};

}  // namespace cleanfold::trainers
