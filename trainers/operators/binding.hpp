#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <array>
#include <functional>

// What makes a kernel an operator that autograd and the health checks see like any of LibTorch's.
namespace cleanfold {

/// An operator's tensors. Any may be undefined.
using Operands = std::array<at::Tensor, 4>;

/// Whether an OperatorWatch is looking on. Fused operators then run one by one, with the same result.
bool is_watched();
/// Runs `compute`, which a watch sees as one operator. The name is that of LibTorch's operator for the same
/// function, so that replays in different precisions line up.
at::Tensor shown_as(const char* name, const Operands& operands, c10::function_ref<at::Tensor()> compute);

/// Where a backward pass leaves the gradients of its operands. Each is null if nothing needs it.
class Sinks {
 public:
  explicit Sinks(const Operands& operands) : operands_(operands) {}

  const at::Tensor& operand(std::size_t index) const { return operands_.at(index); }
  /// Memory to fill, in the operand's layout.
  float* to_fill(std::size_t index);
  /// Memory to add to. For a parameter that FlatParameters has placed it is the gradient itself, which saves
  /// three passes over all weights in every step.
  float* to_add_to(std::size_t index);
  /// The same as a tensor, on any device.
  at::Tensor accumulator(std::size_t index);

  Operands returned;  // to autograd

 private:
  const Operands& operands_;
};

/// Gives `output` its backward pass, if gradients are on and an operand needs one. `backward` gets the
/// output's gradient in channels-last order, and may not hold `output` itself.
void attach_backward(const char* name, const at::Tensor& output, const Operands& operands,
                     std::function<void(const at::Tensor& gradient, Sinks& sinks)> backward);

/// Channels-last for four or five axes, else contiguous.
at::MemoryFormat dense_format(std::size_t axes);
at::Tensor dense(const at::Tensor& tensor);
at::Tensor empty_dense(c10::IntArrayRef shape);
/// In fp32 on the CPU.
at::Tensor scalar(double value);

/// Null for an undefined tensor.
inline float* floats_of(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<float*>(tensor.mutable_data_ptr()) : nullptr;
}

}  // namespace cleanfold
