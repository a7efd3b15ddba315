#include <ATen/ATen.h>

#include "trainers/kernels/normalization.hpp"
#include "trainers/operators/binding.hpp"
#include "trainers/operators/gpu_norm.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor on_kernels(const InstanceNorm& layer, const kernels::Engine& engine, const at::Tensor& x,
                      bool relu) {
  const std::int64_t size = x.numel() / x.size(0);
  const at::Tensor y = empty_dense(x.sizes());
  std::vector<kernels::Normalization> passes;
  for (std::int64_t first = 0; first < x.numel(); first += size) {
    passes.emplace_back(engine, kernels::Rows{size / x.size(1), x.size(1)}, floats_of(x) + first)
        .forward(floats_of(layer.weight), floats_of(layer.bias), layer.epsilon, nullptr, relu,
                 floats_of(y) + first);
  }
  attach_backward("InstanceNormBackward", y, {x, layer.weight, layer.bias},
                  [passes = std::move(passes), size](const at::Tensor& dy, GradientBuffers& sinks) {
                    kernels::Normalization::Gradients gradients{sinks.to_fill(0), nullptr, sinks.to_add_to(1),
                                                                sinks.to_add_to(2)};
                    for (std::int64_t sample = 0; sample < std::ssize(passes); ++sample) {
                      passes[sample].backward(nullptr, floats_of(dy) + sample * size, gradients);
                      if (gradients.x != nullptr) gradients.x += size;
                    }
                  });
  return y;
}

}  // namespace

at::Tensor InstanceNorm::operator()(const kernels::Engine& engine, const at::Tensor& x) const {
  const bool relu = activation == Activation::relu;
  const bool own = suits(engine, x) || suits_gpu_norm(engine, x, {});
  const auto compute = [&](bool fused_relu) {
    if (x.is_cpu()) return on_kernels(*this, engine, dense(x), fused_relu);
    return gpu_norm({x, {}, weight, bias, /*per_sample=*/true, fused_relu, epsilon}, {});
  };
  if (own && !is_watched()) return compute(relu);
  // Not group_norm, whose backward pass over channels-last data is several times slower on the CPU.
  const at::Tensor y =
      own ? record_as_operator("aten::instance_norm", {x, weight, bias}, [&] { return compute(false); })
          : at::instance_norm(x, weight, bias, {}, {}, true, 0, epsilon, /*cudnn_enabled=*/true);
  const at::Tensor ordered = y.to(y.options(), false, false, dense_format(y.dim()));
  return relu ? ordered.relu_() : ordered;
}

}  // namespace cleanfold::trainers
