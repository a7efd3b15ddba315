#include <ATen/ATen.h>

#include "trainers/kernels/normalization.hpp"
#include "trainers/operators/binding.hpp"
#include "trainers/operators/gpu_norm.hpp"
#include "trainers/operators/norm_hook.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers {
namespace {

void learn(const NormCall& call, const kernels::Normalization& pass, std::int64_t count) {
  const double bessel = static_cast<double>(count) / static_cast<double>(count - 1);
  float* const mean = floats_of(call.running_mean);
  float* const variance = floats_of(call.running_var);
  const double kept = 1 - call.momentum;
  for (std::size_t c = 0; c < pass.mean().size(); ++c) {
    mean[c] = static_cast<float>(kept * mean[c] + call.momentum * pass.mean()[c]);
    variance[c] = static_cast<float>(kept * variance[c] + call.momentum * bessel * pass.variance()[c]);
  }
}

at::Tensor on_kernels(const BatchNorm& layer, const kernels::Engine& engine, const at::Tensor& x,
                      const at::Tensor& residual, bool learning, bool relu) {
  if (learning && layer.batches.defined()) ++*layer.batches.mutable_data_ptr<std::int64_t>();
  NormCall call{x, layer.mean, layer.variance, learning, layer.momentum};
  NormHook::visit(call);
  const kernels::Rows rows{x.numel() / x.size(1), x.size(1)};
  kernels::Normalization pass =
      call.training ? kernels::Normalization(engine, rows, floats_of(x))
                    : kernels::Normalization(engine, rows, floats_of(x), floats_of(call.running_mean),
                                             floats_of(call.running_var));
  if (call.training) learn(call, pass, rows.count);
  const at::Tensor y = empty_dense(x.sizes());
  pass.forward(floats_of(layer.weight), floats_of(layer.bias), layer.epsilon, floats_of(residual), relu,
               floats_of(y));
  attach_backward("BatchNormBackward", y, {x, residual, layer.weight, layer.bias},
                  [pass = std::move(pass), output = residual.defined() ? y.storage() : at::Storage()](
                      const at::Tensor& dy, GradientBuffers& sinks) {
                    pass.backward(
                        output ? static_cast<const float*>(output.data()) : nullptr, floats_of(dy),
                        {sinks.to_fill(0), sinks.to_fill(1), sinks.to_add_to(2), sinks.to_add_to(3)});
                  });
  return y;
}

at::Tensor on_libtorch(const BatchNorm& layer, const at::Tensor& x, bool learning) {
  if (learning && layer.batches.defined()) layer.batches.add_(1);
  return at::batch_norm(x, layer.weight, layer.bias, layer.mean, layer.variance, learning, layer.momentum,
                        layer.epsilon,
                        /*cudnn_enabled=*/true);
}

}  // namespace

at::Tensor BatchNorm::operator()(const kernels::Engine& engine, const at::Tensor& x,
                                 const at::Tensor& residual, bool learning) const {
  const bool relu = activation == Activation::relu;
  const bool own = suits(engine, x) || (learning && suits_gpu_norm(engine, x, residual));
  const auto compute = [&](const at::Tensor& added, bool fused_relu) {
    if (x.is_cpu()) return on_kernels(*this, engine, dense(x), dense(added), learning, fused_relu);
    return gpu_norm({x, added, weight, bias, /*per_sample=*/false, fused_relu, epsilon},
                    {mean, variance, batches, momentum});
  };
  if (own && !is_watched()) return compute(residual, relu);
  const at::Tensor y =
      own ? record_as_operator("aten::batch_norm", {x, weight, bias}, [&] { return compute({}, false); })
          : on_libtorch(*this, x, learning);
  if (residual.defined()) y.add_(residual);
  return relu ? y.relu_() : y;
}

}  // namespace cleanfold::trainers
