#include <ATen/ATen.h>

#include "trainers/operators/binding.hpp"
#include "trainers/operators/gpu_norm.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold {

at::Tensor InstanceNorm::operator()(const kernels::Engine& engine, const at::Tensor& x) const {
  const bool relu = activation == Activation::relu;
  const auto on_kernels = [&](bool fused_relu) {
    return gpu_norm({x, {}, weight, bias, /*per_sample=*/true, fused_relu, norm_epsilon}, {});
  };
  const bool own = suits_gpu_norm(engine, x, {});
  if (own && !is_watched()) return on_kernels(relu);
  // Not group_norm, whose backward pass over channels-last data is several times slower on the CPU.
  const at::Tensor y =
      own ? shown_as("aten::instance_norm", {x, weight, bias}, [&] { return on_kernels(false); })
          : at::instance_norm(x, weight, bias, {}, {}, true, 0, norm_epsilon, /*cudnn_enabled=*/true);
  const at::Tensor ordered = y.to(y.options(), false, false, dense_format(y.dim()));
  return relu ? ordered.relu_() : ordered;
}

}  // namespace cleanfold
