#pragma once

#include <map>
#include <mutex>

#include "trainers/feed/raw_microbatch.hpp"
#include "trainers/feed/row_scaler.hpp"
#include "trainers/feed/scaling.hpp"
#include "trainers/feed/window.hpp"

namespace cleanfold::trainers {

/// Turns rows of the cache into scaled fp32 tensors on a device. read() is thread-safe.
class Inputs {
 public:
  /// `channels_last` requests image batches in that memory format. It is ignored if it could change a value.
  /// `crops` applies only to windows.
  Inputs(const Reader& reader, const Scaling& scaling, c10::Device device, bool channels_last,
         bool crops = false);

  /// The box that windows are relative to: with `crops` the one around the values that are not 0, if there
  /// are any, and else the whole sample.
  Window box_of(int row) const;

  /// Reads whole samples.
  RawInputs read(std::span<const int> rows) const;
  /// Reads one window of each row. Only the windows are copied from the cache.
  RawInputs read(std::span<const int> rows, std::span<const Window> windows) const;
  /// Builds the batch from the result of read(), which must already be on the device. A window is zero
  /// outside its sample. The batch may reuse the memory of `raw`.
  at::Tensor prepare(const RawInputs& raw) const;

  /// Copies all samples to the device, unscaled and in their stored dtype, if they fit in `room` bytes. Whole
  /// samples are then gathered on the device, with identical values. Samples of varying shape are not copied.
  bool keep_on_device(std::int64_t room);

 private:
  /// Consecutive channels that are normalised together, by each sample's own mean and standard deviation.
  struct ChannelRun {
    std::int64_t first, count;

    /// A view of these channels, as [batch, values].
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
  bool crops_;
  at::MemoryFormat format_;
  RowScaler scaler_;
  at::Tensor mean_, std_, lowest_, highest_;
  at::Tensor resident_;
  mutable std::recursive_mutex reading_;
  mutable std::map<int, Window> boxes_;
  // Cached mean and standard deviation of the samples that windows were read from, by row and first channel.
  mutable std::map<std::pair<int, std::int64_t>, std::pair<float, float>> figures_;
};

/// A read-only tensor view of the cache's memory.
at::Tensor view_of(const void* elements, c10::IntArrayRef shape, at::ScalarType type);
at::Tensor view_of(const datasets::SampleCache& cache, int row);

}  // namespace cleanfold::trainers
