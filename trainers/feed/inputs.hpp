#pragma once

#include <map>
#include <mutex>

#include "trainers/feed/raw_microbatch.hpp"
#include "trainers/feed/row_scaler.hpp"
#include "trainers/feed/scaling.hpp"
#include "trainers/feed/window.hpp"

namespace cleanfold {

/// Rows of the cache as scaled fp32 tensors on a device. Any thread may read().
class Inputs {
 public:
  /// `channels_last` asks for batches of images in that order, where no value depends on it.
  Inputs(const Reader& reader, const Scaling& scaling, c10::Device device, bool channels_last);

  /// Whole samples.
  RawInputs read(std::span<const int> rows) const;
  /// One window of each. No more than that leaves the cache.
  RawInputs read(std::span<const int> rows, std::span<const Window> windows) const;
  /// The batch, from what read() gave, once that is on the device. A window has zeros outside its sample.
  /// It may be made in the memory of `raw`.
  at::Tensor prepare(const RawInputs& raw) const;

  /// Copies all samples to the device, unscaled and in their narrow type, if they take no more than `room`
  /// bytes. Whole ones are then picked from there, with the same values. Samples of varying shape stay where
  /// they are.
  bool keep_on_device(std::int64_t room);

 private:
  /// Channels that are scaled together, by their figures in each sample.
  struct ChannelRun {
    std::int64_t first, count;

    /// A view, with a row for each sample.
    at::Tensor of(const at::Tensor& batch) const {
      return batch.narrow(1, first, count).view({batch.size(0), -1});
    }
  };

  static std::vector<ChannelRun> runs_of(const Scaling& scaling, std::int64_t channels);
  std::vector<std::int64_t> batch_shape(std::size_t rows) const;
  at::ScalarType stored_type() const;
  at::Tensor stored(std::span<const int> rows) const;
  at::Tensor scaled(const at::Tensor& stored, at::MemoryFormat format) const;
  at::Tensor scaled_on_host(std::span<const int> rows) const;
  at::Tensor prepare_windows(const RawInputs& raw) const;
  std::pair<float, float> mean_and_deviation(int row, const ChannelRun& run) const;

  const Reader& reader_;
  c10::Device device_;
  std::vector<ChannelRun> per_sample_;
  std::vector<double> clip_;
  at::MemoryFormat format_;
  RowScaler scaler_;
  at::Tensor mean_, std_;
  at::Tensor resident_;
  mutable std::mutex reading_;
  // Of the samples that windows were read from, by row and first channel.
  mutable std::map<std::pair<int, std::int64_t>, std::pair<float, float>> figures_;
};

/// Memory of the cache as a tensor, which must not be written to.
at::Tensor view_of(const void* elements, c10::IntArrayRef shape, at::ScalarType type);
at::Tensor view_of(const SampleCache& cache, int row);

}  // namespace cleanfold
