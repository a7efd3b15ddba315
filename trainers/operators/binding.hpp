#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>
#include <functional>

// Helpers that wrap a kernel as an operator, which autograd and the health checks treat like LibTorch's own.
namespace cleanfold::trainers {

/// An operator's tensors. Any may be undefined.
using Operands = std::array<at::Tensor, 4>;

/// Whether an OperatorWatch is active. Fused operators then run separately, with the same result.
bool is_watched();
/// Runs `compute`, which an OperatorWatch sees as one operator. `name` is that of the equivalent LibTorch
/// operator, so that the traces of replays in different precisions match.
at::Tensor record_as_operator(const char* name, const Operands& operands,
                              c10::function_ref<at::Tensor()> compute);

/// The output buffers for the operands' gradients in a backward pass. A buffer is null if its operand needs
/// no gradient.
class GradientBuffers {
 public:
  explicit GradientBuffers(const Operands& operands) : operands_(operands) {}

  const at::Tensor& operand(std::size_t index) const { return operands_.at(index); }
  /// Uninitialised memory for a gradient, in the operand's layout.
  float* to_fill(std::size_t index);
  /// Memory to accumulate a gradient into. For a parameter in FlatParameters this is the gradient itself,
  /// which saves three passes over all weights in every step.
  float* to_add_to(std::size_t index);
  /// Like to_add_to(), but as a tensor and on any device.
  at::Tensor accumulator(std::size_t index);

  Operands returned;  // the gradients that are returned to autograd

 private:
  const Operands& operands_;
};

/// Sets the backward function of `output`, if grad mode is on and an operand requires a gradient. `backward`
/// gets the output's gradient in channels-last format, and must not capture `output` itself.
void attach_backward(const char* name, const at::Tensor& output, const Operands& operands,
                     std::function<void(const at::Tensor& gradient, GradientBuffers& sinks)> backward);

/// Channels-last for four or five axes, else contiguous.
at::MemoryFormat dense_format(std::size_t axes);
at::Tensor dense(const at::Tensor& tensor);
at::Tensor empty_dense(c10::IntArrayRef shape);
/// An fp32 scalar tensor on the CPU.
at::Tensor scalar(double value);

/// Null for an undefined tensor.
inline float* floats_of(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<float*>(tensor.mutable_data_ptr()) : nullptr;
}

}  // namespace cleanfold::trainers
