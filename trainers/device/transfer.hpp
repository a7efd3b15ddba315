#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <span>
#include <vector>

namespace cleanfold {

/// `values` on `device`, without waiting for it. They may be there already, or undefined.
at::Tensor send(const at::Tensor& values, c10::Device device);

/// Tensors of the host in one pinned buffer, which crosses to a GPU in one copy.
class Packet {
 public:
  struct Field {
    std::vector<std::int64_t> shape;
    at::ScalarType type;
    std::int64_t offset;
    bool operator==(const Field&) const = default;
  };

  explicit Packet(std::span<const at::Tensor> tensors);

  const at::Tensor& bytes() const { return bytes_; }
  const std::vector<Field>& layout() const { return layout_; }
  /// The tensors, as views into a copy of bytes().
  std::vector<at::Tensor> unpack(const at::Tensor& copy) const;

 private:
  std::vector<Field> layout_;
  at::Tensor bytes_;
};

/// A copy of an fp32 vector of a GPU, on its way to the host.
class Download {
 public:
  explicit Download(const at::Tensor& values);

  /// Waits for the copy, and for none of the work that the device was given after it.
  std::span<const float> values() const;

 private:
  at::Tensor host_;
  c10::Event copied_;
};

/// Scalars and vectors of one device, end to end.
at::Tensor joined(const std::vector<at::Tensor>& figures);

/// The values of contiguous fp32 `figures`, end to end, with one wait for their device.
std::vector<float> read_back(const std::vector<at::Tensor>& figures);

/// Of any tensor, in row-major order.
std::vector<double> values_of(const at::Tensor& tensor);

/// `number_of` each of `rows`, as int64 on the host.
template <class Function>
at::Tensor numbers_of(std::span<const int> rows, Function number_of) {
  at::Tensor numbers = at::detail::empty_cpu({std::ssize(rows)}, at::kLong);
  auto* out = numbers.mutable_data_ptr<std::int64_t>();
  for (const int row : rows) *out++ = number_of(row);
  return numbers;
}

}  // namespace cleanfold
