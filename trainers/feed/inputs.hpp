#pragma once

#include <map>

#include "trainers/feed/scaling.hpp"
#include "trainers/feed/window.hpp"

namespace cleanfold {

/// Rows of the cache as scaled fp32 tensors on a device.
class Inputs {
 public:
  Inputs(const Reader& reader, const Scaling& scaling, c10::Device device);

  /// Whole samples, as a batch.
  at::Tensor gather(std::span<const int> rows) const;
  /// Part of one sample, with zeros outside it. No more than that part leaves the cache.
  at::Tensor cut(int row, const Window& window) const;

 private:
  at::Tensor staging(c10::IntArrayRef shape, at::ScalarType type) const;
  at::Tensor scaled(const at::Tensor& staged) const;
  std::pair<double, double> mean_and_deviation(int row) const;

  const Reader& reader_;
  c10::Device device_;
  bool per_sample_;
  at::Tensor mean_, std_;
  mutable std::map<int, std::pair<double, double>> figures_;  // of the samples that were cut
};

/// Memory of the cache as a tensor, which must not be written to.
at::Tensor view_of(const void* elements, c10::IntArrayRef shape, at::ScalarType type);
at::Tensor view_of(const SampleCache& cache, int row);

}  // namespace cleanfold
