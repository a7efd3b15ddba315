#include "trainers/feed/inputs.hpp"

#include <ATen/ATen.h>

#include <cmath>

namespace cleanfold {
namespace {

at::ScalarType scalar_type(ElementType type) {
  constexpr std::array types = {at::kByte, at::kShort, at::kUInt16, at::kFloat};
  return types.at(static_cast<std::size_t>(type));
}

}  // namespace

at::Tensor view_of(const void* elements, c10::IntArrayRef shape, at::ScalarType type) {
  return at::from_blob(const_cast<void*>(elements), shape, type);
}

at::Tensor view_of(const SampleCache& cache, int row) {
  return view_of(&cache.row(row).front(), cache.shape_of(row), scalar_type(cache.layout().type));
}

Inputs::Inputs(const Reader& reader, const Scaling& scaling, c10::Device device)
    : reader_(reader), device_(device), per_sample_(scaling.per_sample) {
  if (scaling.mean.empty()) return;
  std::vector<std::int64_t> shape(reader.shape().size(), 1);
  shape[0] = -1;
  mean_ = at::tensor(scaling.mean, at::kDouble).to(device, at::kFloat).view(shape);
  std_ = at::tensor(scaling.std, at::kDouble).to(device, at::kFloat).view(shape);
}

// Samples cross to a GPU in their narrow type, from pinned memory, while the host goes on.
at::Tensor Inputs::staging(c10::IntArrayRef shape, at::ScalarType type) const {
  return at::empty(shape, at::dtype(type).pinned_memory(device_.is_cuda()));
}

at::Tensor Inputs::scaled(const at::Tensor& staged) const {
  at::Tensor values = staged.to(device_, staged.scalar_type(), /*non_blocking=*/true).to(at::kFloat);
  if (mean_.defined()) values.sub_(mean_).div_(std_);
  return values;
}

at::Tensor Inputs::gather(std::span<const int> rows) const {
  const SampleCache& cache = reader_.cache();
  const bool coded = !reader_.columns().empty();
  std::vector<std::int64_t> shape = reader_.shape();
  shape.insert(shape.begin(), std::ssize(rows));
  const at::Tensor staged = staging(shape, coded ? at::kFloat : scalar_type(cache.layout().type));
  if (coded) {
    auto* out = staged.mutable_data_ptr<float>();
    for (const int row : rows) out = std::ranges::copy(reader_.read(row), out).out;
  } else {
    auto* out = static_cast<char*>(staged.mutable_data_ptr());
    for (const int row : rows) out = std::ranges::copy(cache.row(row), out).out;
  }
  at::Tensor batch = scaled(staged);
  if (per_sample_) {
    const at::Tensor flat = batch.view({shape[0], -1});
    const auto [deviation, mean] = at::std_mean(flat, 1, /*unbiased=*/false, /*keepdim=*/true);
    flat.sub_(mean).div_(deviation.masked_fill(deviation == 0, 1));
  }
  return batch;
}

at::Tensor Inputs::cut(int row, const Window& window) const {
  const at::Tensor sample = view_of(reader_.cache(), row);
  const at::Tensor inner = window.inside(sample);
  const at::Tensor values = scaled(staging(inner.sizes(), inner.scalar_type()).copy_(inner));
  if (per_sample_) {
    const auto [mean, deviation] = mean_and_deviation(row);
    values.sub_(mean).div_(deviation);
  }
  return window.padded(values, sample.sizes().slice(1), 0);
}

std::pair<double, double> Inputs::mean_and_deviation(int row) const {
  const auto [entry, is_new] = figures_.try_emplace(row);
  if (!is_new) return entry->second;
  const auto [deviation, mean] =
      at::std_mean(view_of(reader_.cache(), row).to(at::kFloat), /*unbiased=*/false);
  return entry->second = {mean.item<double>(), deviation.item<double>() > 0 ? deviation.item<double>() : 1};
}

}  // namespace cleanfold
