#include <ATen/ATen.h>

#include "trainers/operators/binding.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers {
namespace {

std::vector<std::int64_t> padding_of(const at::Tensor& weight) {
  std::vector<std::int64_t> padding;
  for (const std::int64_t size : weight.sizes().slice(2)) padding.push_back(size / 2);
  return padding;
}

at::Tensor on_libtorch(const ConvolutionOrLinear& layer, const at::Tensor& x) {
  const std::vector<std::int64_t> padding = padding_of(layer.weight);
  if (layer.weight.dim() == 2) return at::linear(x, layer.weight, layer.bias);
  return layer.weight.dim() == 4 ? at::conv2d(x, layer.weight, layer.bias, layer.stride, padding)
                                 : at::conv3d(x, layer.weight, layer.bias, layer.stride, padding);
}

// A wrong shape falls back to LibTorch, which gives a good error message.
bool kernels_take(const at::Tensor& weight, const at::Tensor& x) {
  return x.dim() == weight.dim() && x.size(1) == weight.size(1) && weight.numel() <= INT32_MAX &&
         x.numel() / x.size(1) * std::max(weight.size(0), weight.size(1)) <= INT32_MAX;
}

at::Tensor on_kernels(ConvolutionOrLinear& layer, const kernels::Engine& engine, const at::Tensor& x,
                      bool relu) {
  const std::int64_t out = layer.weight.size(0);
  const auto plan = layer.plans.get(x.sizes(), [&] {
    std::vector<std::int64_t> stride = layer.stride;
    stride.resize(x.dim() - 2, layer.stride.front());
    const kernels::Geometry geometry{x.size(0), x.sizes().slice(2).vec(), layer.weight.sizes().slice(2).vec(),
                                     stride, padding_of(layer.weight)};
    return std::make_shared<kernels::Convolution>(engine, geometry, x.size(1), out);
  });
  at::DimVector shape = {x.size(0), out};
  shape.append(plan->output_grid().begin(), plan->output_grid().end());
  const at::Tensor y = empty_dense(shape);
  const Operands operands = {x, dense(layer.weight), layer.bias};
  plan->forward(floats_of(x), floats_of(operands[1]), floats_of(layer.bias), relu, floats_of(y));

  const auto backward = [plan, kernels = engine.kernels, rectified = relu ? y.storage() : at::Storage()](
                            at::Tensor dy, GradientBuffers& sinks) {
    if (rectified) {
      const at::Tensor before = empty_dense(dy.sizes());
      kernels->relu_gradient(dy.numel(), static_cast<const float*>(rectified.data()), floats_of(dy),
                             floats_of(before));
      dy = before;
    }
    if (float* dx = sinks.to_fill(0)) plan->input_gradient(floats_of(dy), floats_of(sinks.operand(1)), dx);
    if (float* sums = sinks.to_add_to(1))
      plan->add_weight_gradient(floats_of(sinks.operand(0)), floats_of(dy), sums);
    if (float* sums = sinks.to_add_to(2))
      kernels->add_rows({dy.numel() / dy.size(1), dy.size(1)}, floats_of(dy), sums);
  };
  attach_backward(x.dim() == 2 ? "LinearBackward" : "ConvolutionBackward", y, operands, backward);
  return y;
}

}  // namespace

at::Tensor ConvolutionOrLinear::operator()(const kernels::Engine& engine, const at::Tensor& x) {
  const bool relu = activation == Activation::relu;
  const bool own = suits(engine, x) && kernels_take(weight, x);
  if (own && !is_watched()) return on_kernels(*this, engine, dense(x), relu);
  const char* name = x.dim() == 2 ? "aten::linear" : x.dim() == 4 ? "aten::conv2d" : "aten::conv3d";
  const at::Tensor y = own ? record_as_operator(name, {x, weight, bias},
                                                [&] { return on_kernels(*this, engine, dense(x), false); })
                           : on_libtorch(*this, x);
  return relu ? y.relu_() : y;
}

}  // namespace cleanfold::trainers
