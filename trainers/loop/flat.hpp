#pragma once

#include <set>

#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// The offsets of tensors of one dtype and device in a flat buffer.
class FlatLayout {
 public:
  /// Tied tensors, which have two names, are placed once.
  void add(const NamedTensor& named);
  std::int64_t size() const { return size_; }
  const std::vector<std::pair<NamedTensor, std::int64_t>>& offsets() const { return offsets_; }

  /// Allocates the buffer, copies the tensors into it, and turns the tensors into views of it.
  at::Tensor gather() const;
  /// Each tensor's part of a buffer with this layout, in the tensor's shape.
  checkpoints::TensorMap views_of(const at::Tensor& buffer) const;

 private:
  std::vector<std::pair<NamedTensor, std::int64_t>> offsets_;
  std::set<const void*> placed_;
  std::int64_t size_ = 0;
};

/// Moves a model's trainable parameters into one flat buffer, and their gradients into another with the same
/// layout. The optimizer, the loss scaler and the all-reduce then work on one or two vectors. Parameters,
/// gradients and moments also get equal strides, which the fused kernels assume but never check.
class FlatParameters {
 public:
  explicit FlatParameters(const Model& model);

  const at::Tensor& values() const { return values_; }
  const at::Tensor& gradients() const { return gradients_; }
  const auto& offsets() const { return layout_.offsets(); }
  /// The backbone's elements come first.
  std::int64_t backbone_size() const { return backbone_size_; }

  /// The model's engine, if its kernels support these buffers; otherwise an engine without kernels.
  const kernels::Engine& engine() const { return engine_; }

  /// A scalar on the device.
  at::Tensor gradient_norm() const;
  /// Each parameter's part of a buffer with this layout, in the parameter's shape.
  checkpoints::TensorMap views_of(const at::Tensor& buffer) const { return layout_.views_of(buffer); }

 private:
  FlatLayout layout_;
  at::Tensor values_;
  at::Tensor gradients_;
  std::int64_t backbone_size_ = 0;
  kernels::Engine engine_;
};

}  // namespace cleanfold::trainers
