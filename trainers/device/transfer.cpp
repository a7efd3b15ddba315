#include "trainers/device/transfer.hpp"

#include <ATen/ATen.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <cstring>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t field_alignment = 256;  // the alignment of a separate allocation

}  // namespace

at::Tensor send(const at::Tensor& values, c10::Device device) {
  if (!values.defined() || values.device().type() == device.type()) return values;
  return values.pin_memory().to(device, values.scalar_type(), /*non_blocking=*/true);
}

Packet::Packet(std::span<const at::Tensor> tensors) {
  std::int64_t size = 0;
  for (const at::Tensor& tensor : tensors) {
    layout_.push_back({tensor.sizes().vec(), tensor.scalar_type(), size});
    size += divide_up(static_cast<std::int64_t>(tensor.nbytes()), field_alignment) * field_alignment;
  }
  bytes_ = at::empty({size}, at::dtype(at::kByte).pinned_memory(true));
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    std::memcpy(bytes_.mutable_data_ptr<std::uint8_t>() + layout_[i].offset,
                tensors[i].contiguous().const_data_ptr(), tensors[i].nbytes());
  }
}

std::vector<at::Tensor> Packet::unpack(const at::Tensor& copy) const {
  std::vector<at::Tensor> tensors;
  for (const auto& [shape, type, offset] : layout_) {
    const auto size = c10::multiply_integers(shape) * static_cast<std::int64_t>(at::elementSize(type));
    // Each view gets its own version counter, or autograd would treat a write to one view as a write to all.
    tensors.push_back(copy.narrow(0, offset, size).view(type).view(shape).variable_data());
  }
  return tensors;
}

Download::Download(const at::Tensor& values)
    : host_(at::empty(values.sizes(), at::dtype(at::kFloat).pinned_memory(true))),
      copied_(values.device().type()) {
  host_.copy_(values, /*non_blocking=*/true);
  copied_.record(c10::impl::VirtualGuardImpl(values.device().type()).getStream(values.device()));
}

std::span<const float> Download::values() const {
  copied_.synchronize();
  return {host_.const_data_ptr<float>(), static_cast<std::size_t>(host_.numel())};
}

at::Tensor joined(const std::vector<at::Tensor>& figures) {
  std::vector<at::Tensor> vectors;
  for (const at::Tensor& figure : figures) vectors.push_back(figure.dim() == 1 ? figure : figure.view(-1));
  return vectors.size() == 1 ? vectors.front() : at::cat(vectors);
}

std::vector<float> read_back(const std::vector<at::Tensor>& figures) {
  std::vector<float> values;
  values.reserve(figures.size());
  if (!figures.empty() && figures.front().is_cuda()) {
    std::ranges::copy(Download(joined(figures)).values(), std::back_inserter(values));
    return values;
  }
  for (const at::Tensor& figure : figures)
    std::copy_n(figure.const_data_ptr<float>(), figure.numel(), std::back_inserter(values));
  return values;
}

std::vector<double> values_of(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.to(at::kCPU, at::kDouble).contiguous();
  return {plain.const_data_ptr<double>(), plain.const_data_ptr<double>() + plain.numel()};
}

}  // namespace cleanfold::trainers
