#include "trainers/operators/gpu_norm.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>

#include "trainers/device/errors.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t word_bytes = 16;
constexpr std::int64_t most_samples = 65535;  // CUDA's limit on gridDim.y and gridDim.z

// A view into a larger gradient may not be aligned to 16 bytes.
at::Tensor dense_and_aligned(const at::Tensor& tensor) {
  at::Tensor plain = dense(tensor);
  return !plain.defined() || plain.storage_offset() * plain.element_size() % word_bytes == 0 ? plain
                                                                                             : plain.clone();
}

// Deterministic test values that do not use the random generators.
at::Tensor wave(c10::IntArrayRef shape, double frequency, at::ScalarType type = at::kFloat) {
  const at::Tensor places = at::arange(c10::multiply_integers(shape), at::kFloat);
  return dense(((places * frequency).sin() + 0.3).view(shape)).to(type).to(at::kFloat);
}

// The largest error of any result, relative to that result's norm.
double error_of_kernels(c10::Device device, at::ScalarType type, bool per_sample) {
  const std::array<std::int64_t, 4> shape = {3, 24, 19, 17};
  const at::Tensor x = wave(shape, 0.7, type).requires_grad_();
  const at::Tensor residual = wave(shape, 1.3, type).requires_grad_();
  const at::Tensor weight = wave(shape[1], 0.9).requires_grad_();
  const at::Tensor bias = wave(shape[1], 2.1).requires_grad_();
  const at::Tensor gradient = wave(shape, 0.7001, type) * wave(shape, 0.01).sign();
  const at::Tensor mean = wave(shape[1], 0.5);
  const at::Tensor variance = mean.square();

  const auto there = [&](const at::Tensor& tensor, at::ScalarType as = at::kFloat) {
    return tensor.detach().to(as).to(device);
  };
  const gpu::NormInputs inputs{there(x, type),
                               per_sample ? at::Tensor() : there(residual, type),
                               there(weight),
                               there(bias),
                               per_sample,
                               true,
                               1e-5};
  gpu::RunningAverages running;
  if (!per_sample) running = {there(mean), there(variance), there(at::zeros({}), at::kLong), 0.5};
  const gpu::NormOutputs outputs = gpu::norm_forward(inputs, running);
  const at::Tensor weight_gradient = there(at::zeros_like(weight));
  const at::Tensor bias_gradient = there(at::zeros_like(bias));
  const gpu::NormGradients gradients =
      gpu::norm_backward(inputs, outputs, there(gradient, type), weight_gradient, bias_gradient);

  const at::Tensor y =
      per_sample ? at::instance_norm(x, weight, bias, {}, {}, true, 0, 1e-5, false)
                 : at::batch_norm(x, weight, bias, mean, variance, true, 0.5, 1e-5, false) + residual;
  y.backward(gradient * (outputs.y.cpu() > 0));  // use the GPU's ReLU mask, which depends on rounding near 0
  std::vector<std::pair<at::Tensor, at::Tensor>> results = {{outputs.y, y.relu()},
                                                            {gradients.x, x.grad()},
                                                            {weight_gradient, weight.grad()},
                                                            {bias_gradient, bias.grad()}};
  if (!per_sample) {
    results.insert(
        results.end(),
        {{gradients.residual, residual.grad()}, {running.mean, mean}, {running.variance, variance}});
  }
  std::vector<at::Tensor> errors;
  for (const auto& [found, expected] : results)
    errors.push_back((found.cpu() - expected).norm() / expected.norm());
  return at::stack(errors).max().item<double>();
}

}  // namespace

bool suits_gpu_norm(const kernels::Engine& engine, const at::Tensor& x, const at::Tensor& residual) {
  return engine.normalizes_on_gpu && x.is_cuda() && x.scalar_type() != at::kDouble && x.numel() > 0 &&
         x.size(0) <= most_samples && x.size(1) * x.element_size() % word_bytes == 0 &&
         (!residual.defined() || residual.scalar_type() == x.scalar_type());
}

at::Tensor gpu_norm(gpu::NormInputs inputs, const gpu::RunningAverages& running) {
  inputs.x = dense_and_aligned(inputs.x);
  inputs.residual = dense_and_aligned(inputs.residual);
  gpu::NormOutputs outputs = gpu::norm_forward(inputs, running);
  const at::Tensor y = std::exchange(outputs.y, {});
  if (inputs.residual.defined() && inputs.relu) outputs.y = y.detach();
  attach_backward(inputs.per_sample ? "InstanceNormBackward" : "BatchNormBackward", y,
                  {inputs.x, inputs.residual, inputs.weight, inputs.bias},
                  [inputs, outputs](const at::Tensor& dy, GradientBuffers& sinks) {
                    const gpu::NormGradients gradients = gpu::norm_backward(
                        inputs, outputs, dense_and_aligned(dy), sinks.accumulator(2), sinks.accumulator(3));
                    sinks.returned[0] = gradients.x;
                    sinks.returned[1] = gradients.residual;
                  });
  return y;
}

std::optional<std::string> gpu_norm_fault(c10::Device device) {
  const at::AutoGradMode with_gradients(true);
  for (const auto& [type, tolerance] :
       {std::pair(at::kFloat, 1e-4), {at::kHalf, 2e-3}, {at::kBFloat16, 1e-2}}) {
    for (const bool per_sample : {false, true}) {
      try {
        if (const double error = error_of_kernels(device, type, per_sample); !(error <= tolerance))
          return fmt::format("differ from LibTorch's by {:.2g}% in {}", 100 * error, c10::toString(type));
      } catch (const c10::Error& error) {
        if (is_out_of_memory(error)) throw;
        return fmt::format("do not run on this GPU ({})", short_message(error));
      }
    }
  }
  return std::nullopt;
}

}  // namespace cleanfold::trainers
