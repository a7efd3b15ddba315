#include "trainers/operators/norm_backward.hpp"

#include <ATen/core/Tensor.h>
#include <ATen/ops/native_batch_norm_backward_ops.h>
#include <torch/library.h>

namespace cleanfold::trainers {
namespace {

using OptionalTensor = std::optional<at::Tensor>;

// Every call passes this dispatch key after autograd, and LibTorch has no kernel there for this operator.
constexpr c10::DispatchKey key = c10::DispatchKey::BackendSelect;

std::tuple<at::Tensor, at::Tensor, at::Tensor> backward_in_one_format(
    c10::DispatchKeySet keys, const at::Tensor& gradient, const at::Tensor& input,
    const OptionalTensor& weight, const OptionalTensor& running_mean, const OptionalTensor& running_var,
    const OptionalTensor& saved_mean, const OptionalTensor& saved_invstd, bool training, double eps,
    std::array<bool, 3> output_mask) {
  const at::MemoryFormat format = input.suggest_memory_format();
  return at::_ops::native_batch_norm_backward::redispatch(
      keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key), gradient.contiguous(format),
      input.contiguous(format), weight, running_mean, running_var, saved_mean, saved_invstd, training, eps,
      output_mask);
}

}  // namespace

void install_norm_backward_fix() {
  static const torch::Library registration = [] {
    torch::Library library(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);
    library.impl("native_batch_norm_backward", &backward_in_one_format);
    return library;
  }();
}

}  // namespace cleanfold::trainers
