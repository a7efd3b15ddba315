#include "trainers/loop/weights_copy.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

namespace cleanfold {

void copy_weights(const Model& model, const Settings& settings, TensorMap& copy) {
  const at::NoGradGuard no_grad;
  for (const auto* tensors : {&model.parameters(), &model.buffers()}) {
    for (const auto& [name, tensor] : *tensors) {
      at::Tensor& target = copy[name];
      if (is_constant(model, settings, name)) {
        if (tensor.is_cpu() && !target.is_same(tensor)) target = tensor;
        if (target.defined()) continue;
      }
      if (!target.defined() || target.use_count() > 1 || target.strides() != tensor.strides() ||
          (tensor.is_cuda() && !target.is_pinned())) {
        target.reset();
        target = at::empty_like(tensor, at::device(at::kCPU).pinned_memory(tensor.is_cuda()));
      }
      target.copy_(tensor, /*non_blocking=*/true);
    }
  }
}

}  // namespace cleanfold
