#include "trainers/device/transfer.hpp"

#include <ATen/ATen.h>

#include "trainers/device/gpu.hpp"

namespace cleanfold {

at::Tensor staging(c10::IntArrayRef shape, at::ScalarType type, c10::Device device) {
  return at::empty(shape, at::dtype(type).pinned_memory(device.is_cuda()));
}

at::Tensor send(const at::Tensor& values, c10::Device device) {
  if (device.is_cpu()) return values;
  return values.pin_memory().to(device, values.scalar_type(), /*non_blocking=*/true);
}

at::Tensor joined(const std::vector<at::Tensor>& figures) {
  std::vector<at::Tensor> vectors;
  for (const at::Tensor& figure : figures) vectors.push_back(figure.dim() == 1 ? figure : figure.view(-1));
  return vectors.size() == 1 ? vectors.front() : at::cat(vectors);
}

std::vector<float> read_back(const std::vector<at::Tensor>& figures, const std::function<void()>& meanwhile) {
  std::vector<float> values;
  const auto append = [&](const at::Tensor& host) {
    values.insert(values.end(), host.const_data_ptr<float>(), host.const_data_ptr<float>() + host.numel());
  };
  if (!figures.empty() && figures.front().is_cuda()) {
    append(gpu::download(joined(figures), meanwhile));
    return values;
  }
  values.reserve(figures.size());
  std::ranges::for_each(figures, append);
  if (meanwhile) meanwhile();
  return values;
}

std::vector<double> values_of(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.to(at::kCPU, at::kDouble).contiguous();
  return {plain.const_data_ptr<double>(), plain.const_data_ptr<double>() + plain.numel()};
}

}  // namespace cleanfold
