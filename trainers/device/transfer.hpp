#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

namespace cleanfold {

/// Memory on the host from which `device` can copy while the host goes on.
at::Tensor staging(c10::IntArrayRef shape, at::ScalarType type, c10::Device device);

/// Values of the host on `device`, without waiting for it.
at::Tensor send(const at::Tensor& values, c10::Device device);

/// `number_of` each of `rows`, as int64 on `device`.
template <class Rows, class Function>
at::Tensor send_numbers(const Rows& rows, c10::Device device, Function number_of) {
  const at::Tensor numbers = staging({std::ssize(rows)}, at::kLong, device);
  auto* out = numbers.mutable_data_ptr<std::int64_t>();
  for (const int row : rows) *out++ = number_of(row);
  return send(numbers, device);
}

/// Scalars and vectors of one device, end to end.
at::Tensor joined(const std::vector<at::Tensor>& figures);

/// The values of contiguous fp32 `figures`, end to end, with one wait for their device. `meanwhile` runs
/// before that wait, and the work that it gives the device is not waited for.
std::vector<float> read_back(const std::vector<at::Tensor>& figures,
                             const std::function<void()>& meanwhile = {});

/// Of any tensor, in row-major order.
std::vector<double> values_of(const at::Tensor& tensor);

}  // namespace cleanfold
