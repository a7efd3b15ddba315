#include "trainers/loop/weights_copy.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

namespace cleanfold::trainers {

void copy_weights(const Model& model, const settings::Settings& settings, checkpoints::TensorMap& copy) {
  const at::NoGradGuard no_grad;
  // _foreach_copy_ uses a single CUDA kernel only if all tensors have one dtype.
  std::map<at::ScalarType, std::vector<at::Tensor>> targets, sources;
  for (const auto* tensors : {&model.parameters(), &model.buffers()}) {
    for (const auto& [name, tensor] : *tensors) {
      at::Tensor& target = copy[name];
      if (is_constant(model, settings, name)) {
        target = tensor;
        continue;
      }
      if (!target.defined() || target.use_count() > 1 || target.strides() != tensor.strides() ||
          target.device() != tensor.device()) {
        target.reset();
        target = at::empty_like(tensor);
      }
      targets[tensor.scalar_type()].push_back(target);
      sources[tensor.scalar_type()].push_back(tensor);
    }
  }
  for (const auto& [type, list] : targets) at::_foreach_copy_(list, sources[type]);
}

}  // namespace cleanfold::trainers
