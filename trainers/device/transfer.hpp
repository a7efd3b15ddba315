#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/core/Event.h>

#include <span>
#include <vector>

namespace cleanfold::trainers {

/// Copies `values` to `device` asynchronously. Returns them unchanged if they are undefined or already there.
at::Tensor send(const at::Tensor& values, c10::Device device);

/// Host tensors packed into one pinned buffer, so that one copy moves them all to a GPU.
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

/// An asynchronous copy of an fp32 vector from a GPU to the host.
class Download {
 public:
  explicit Download(const at::Tensor& values);

  /// Waits for the copy, but not for work that was queued on the device after it.
  std::span<const float> values() const;

 private:
  at::Tensor host_;
  c10::Event copied_;
};

/// Concatenates scalars and vectors of one device into one vector.
at::Tensor joined(const std::vector<at::Tensor>& figures);

/// The concatenated values of contiguous fp32 tensors, read with one device synchronisation.
std::vector<float> read_back(const std::vector<at::Tensor>& figures);

/// The values of any tensor, in row-major order.
std::vector<double> values_of(const at::Tensor& tensor);

/// An int64 tensor on the host with `number_of(row)` for each of `rows`.
template <class Function>
at::Tensor numbers_of(std::span<const int> rows, Function number_of) {
  at::Tensor numbers = at::detail::empty_cpu({std::ssize(rows)}, at::kLong);
  auto* out = numbers.mutable_data_ptr<std::int64_t>();
  for (const int row : rows) *out++ = number_of(row);
  return numbers;
}

}  // namespace cleanfold::trainers
