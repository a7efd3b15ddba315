#include <ATen/ATen.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include "trainers/device/gpu_norm.hpp"
#include "trainers/kernels/cuda/normalization.hpp"

namespace cleanfold::trainers::gpu {
namespace {

namespace own = kernels::cuda;

template <class Value = void>
Value* memory_of(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<Value*>(tensor.data_ptr()) : nullptr;
}

own::NormPlan plan_for(const NormInputs& inputs) {
  const at::Tensor& x = inputs.x;
  const own::Element element = x.scalar_type() == at::kFloat  ? own::Element::fp32
                               : x.scalar_type() == at::kHalf ? own::Element::fp16
                                                              : own::Element::bf16;
  const auto groups = static_cast<int>(inputs.per_sample ? x.size(0) : 1);
  return {element, groups, x.numel() / x.size(1) / groups, static_cast<int>(x.size(1))};
}

void launch(const own::NormPlan& plan, const NormInputs& inputs, const at::Tensor& statistics,
            const auto& pass) {
  const at::Tensor scratch =
      at::empty({plan.groups, plan.chunks + 1, 2, plan.channels}, statistics.options());
  const own::NormOperands operands{memory_of(inputs.x),           memory_of<float>(inputs.weight),
                                   memory_of<float>(inputs.bias), memory_of<float>(statistics),
                                   memory_of<float>(scratch),     inputs.relu};
  C10_CUDA_CHECK(own::launch(plan, operands, pass, c10::cuda::getCurrentCUDAStream()));
}

}  // namespace

NormOutputs norm_forward(const NormInputs& inputs, const RunningAverages& running) {
  const own::NormPlan plan = plan_for(inputs);
  NormOutputs outputs{at::empty_like(inputs.x),
                      at::empty({plan.groups, 2, plan.channels}, inputs.weight.options())};
  launch(
      plan, inputs, outputs.statistics,
      own::NormForward{memory_of(inputs.residual), memory_of(outputs.y), static_cast<float>(inputs.epsilon),
                       memory_of<float>(running.mean), memory_of<float>(running.variance),
                       memory_of<std::int64_t>(running.batches), static_cast<float>(running.momentum)});
  return outputs;
}

NormGradients norm_backward(const NormInputs& inputs, const NormOutputs& outputs, const at::Tensor& gradient,
                            const at::Tensor& weight_gradient, const at::Tensor& bias_gradient) {
  const bool reads_y = inputs.residual.defined() && inputs.relu;
  NormGradients gradients{at::empty_like(inputs.x), reads_y ? at::empty_like(inputs.x) : at::Tensor()};
  launch(plan_for(inputs), inputs, outputs.statistics,
         own::NormBackward{memory_of(gradient), memory_of(outputs.y), memory_of(gradients.residual),
                           memory_of(gradients.x), memory_of<float>(weight_gradient),
                           memory_of<float>(bias_gradient)});
  if (inputs.residual.defined() && !inputs.relu) gradients.residual = gradient;
  return gradients;
}

}  // namespace cleanfold::trainers::gpu
