#include <ATen/ATen.h>

#include "trainers/operators/binding.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers {
namespace {

at::Tensor on_libtorch(const at::Tensor& x, std::int64_t kernel, std::int64_t padding) {
  if (x.dim() == 4) return at::max_pool2d(x, kernel, 2, padding);
  if (!at::globalContext().deterministicAlgorithms()) return at::max_pool3d(x, kernel, 2, padding);
  // On CUDA, only the 2-D pool has a deterministic backward pass. So pool each slice first, then along z.
  const at::Tensor slices = at::max_pool2d(x.flatten(1, 2), kernel, 2, padding);
  const at::Tensor columns = slices.reshape({x.size(0), x.size(1), x.size(2), -1});
  return dense(
      at::max_pool2d(columns, {kernel, 1}, {2, 1}, {padding, 0}).unflatten(3, slices.sizes().slice(2)));
}

at::Tensor on_kernels(MaxPool& layer, const kernels::Engine& engine, const at::Tensor& x) {
  const auto plan = layer.plans.get(x.sizes(), [&] {
    const auto all = [&](std::int64_t value) { return std::vector(x.dim() - 2, value); };
    const kernels::Geometry geometry{x.size(0), x.sizes().slice(2).vec(), all(layer.kernel), all(2),
                                     all(layer.padding)};
    return std::make_shared<kernels::MaxPool>(engine, geometry, x.size(1));
  });
  at::DimVector shape = {x.size(0), x.size(1)};
  shape.append(plan->output_grid().begin(), plan->output_grid().end());
  const at::Tensor y = empty_dense(shape);
  const at::Tensor choices = empty_dense(shape);
  plan->forward(floats_of(x), floats_of(y), floats_of(choices));
  attach_backward("MaxPoolBackward", y, {x}, [plan, choices](const at::Tensor& dy, GradientBuffers& sinks) {
    plan->backward(floats_of(dy), floats_of(choices), sinks.to_fill(0));
  });
  return y;
}

at::Tensor average_on_kernels(const kernels::Engine& engine, const at::Tensor& x) {
  const std::int64_t channels = x.size(1);
  const std::int64_t positions = x.numel() / x.size(0) / channels;
  const at::Tensor y = empty_dense({x.size(0), channels});
  for (std::int64_t sample = 0; sample < x.size(0); ++sample) {
    const std::span means(floats_of(y) + sample * channels, channels);
    std::ranges::fill(means, 0.0F);
    engine.kernels->add_rows({positions, channels}, floats_of(x) + sample * positions * channels,
                             means.data());
    for (float& mean : means) mean /= static_cast<float>(positions);
  }
  attach_backward("MeanBackward", y, {x}, [=](const at::Tensor& dy, GradientBuffers& sinks) {
    const at::Tensor shares = dy / positions;
    float* dx = sinks.to_fill(0);
    for (std::int64_t row = 0; row < dy.size(0) * positions; ++row)
      dx = std::copy_n(floats_of(shares) + row / positions * channels, channels, dx);
  });
  return y;
}

}  // namespace

at::Tensor MaxPool::operator()(const kernels::Engine& engine, const at::Tensor& x) {
  if (!suits(engine, x) || x.numel() > INT32_MAX ||
      std::ranges::min(x.sizes().slice(2)) + 2 * padding < kernel)
    return on_libtorch(x, kernel, padding);
  return record_as_operator(x.dim() == 4 ? "aten::max_pool2d" : "aten::max_pool3d", {x},
                            [&] { return on_kernels(*this, engine, dense(x)); });
}

// A mean, as adaptive pooling has no deterministic backward pass on CUDA.
at::Tensor global_average(const kernels::Engine& engine, const at::Tensor& x) {
  if (!suits(engine, x)) return x.dim() == 4 ? x.mean({2, 3}) : x.mean({2, 3, 4});
  return record_as_operator("aten::mean", {x}, [&] { return average_on_kernels(engine, dense(x)); });
}

}  // namespace cleanfold::trainers
