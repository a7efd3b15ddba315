#include "trainers/operators/norm_hook.hpp"

#include <ATen/ops/batch_norm_native.h>
#include <ATen/ops/instance_norm_native.h>
#include <torch/library.h>

namespace cleanfold::trainers {
namespace {

// Dispatcher kernels are plain functions, so they cannot capture their hook.
thread_local const NormHook* active_hook = nullptr;

using OptionalTensor = std::optional<at::Tensor>;

template <bool IsInstanceNorm>
at::Tensor hooked_norm(const at::Tensor& input, const OptionalTensor& weight, const OptionalTensor& bias,
                       const OptionalTensor& running_mean, const OptionalTensor& running_var, bool training,
                       double momentum, double eps, bool cudnn_enabled) {
  NormCall call{input,
                running_mean.value_or(at::Tensor()),
                running_var.value_or(at::Tensor()),
                training,
                momentum,
                IsInstanceNorm};
  if (call.running_mean.defined() && call.running_var.defined()) NormHook::visit(call);
  const auto norm = IsInstanceNorm ? at::native::instance_norm : at::native::batch_norm;
  return norm(input, weight, bias, call.running_mean, call.running_var, call.training, call.momentum, eps,
              cudnn_enabled);
}

}  // namespace

// Both operators are composites, which LibTorch decomposes at the autograd key, even without gradients.
NormHook::NormHook(Visitor visitor) : visitor_(std::move(visitor)) {
  for (const c10::DispatchKey key : {c10::DispatchKey::AutogradCPU, c10::DispatchKey::AutogradCUDA}) {
    registrations_.emplace_back(torch::Library::IMPL, "aten", key, __FILE__, __LINE__)
        .impl("batch_norm", &hooked_norm<false>)
        .impl("instance_norm", &hooked_norm<true>);
  }
  active_hook = this;
}

NormHook::~NormHook() {
  active_hook = nullptr;
}

void NormHook::visit(NormCall& call) {
  if (active_hook != nullptr) active_hook->visitor_(call);
}

}  // namespace cleanfold::trainers
