#pragma once

#include "trainers/feed/inputs.hpp"
#include "trainers/feed/sources.hpp"

namespace cleanfold {

/// Makes the inputs and targets of microbatches: any thread reads them, and prepare() has the device do the
/// rest. Targets are class numbers, masks of them, or fp64 numbers [batch, outputs]; samples that have no
/// labels get none.
class Feed {
 public:
  Feed(const Settings& settings, const Samples& samples, const Sources& sources, const Reader& reader,
       const Scaling& scaling, c10::Device device);

  /// As they are trained on: a patch of each for segmentation, and augmented. What a sample looks like
  /// depends on the seeds, the step and its row alone.
  RawMicrobatch read_for_training(std::span<const int> rows, const Seeds& seeds, std::int64_t step) const;
  /// The tensors of `raw` may be on the device already. Waits for nothing.
  Microbatch prepare(RawMicrobatch raw) const;

  /// As they are scored, for any task but segmentation.
  Microbatch whole(std::span<const int> rows) const { return prepare(read(rows)); }
  /// One window of each of `rows`.
  Microbatch cut(std::span<const int> rows, std::span<const Window> windows) const {
    return prepare(read(rows, windows));
  }
  /// On the host.
  at::Tensor targets_of(std::span<const int> rows) const;

  /// Keeps whole samples on the device from now on, if they take no more than `room` bytes. No value changes.
  bool keep_on_device(std::int64_t room);

  /// A sample's lengths, without its channels.
  std::vector<std::int64_t> grid_of(int row) const;
  std::vector<std::int64_t> patch() const {
    return {settings_.train.patch.begin(), settings_.train.patch.end()};
  }

 private:
  RawMicrobatch read(std::span<const int> rows) const;
  RawMicrobatch read(std::span<const int> rows, std::span<const Window> windows) const;
  Microbatch prepare_graph(RawMicrobatch raw) const;

  const Settings& settings_;
  const Samples& samples_;
  const Sources& sources_;
  c10::Device device_;
  Inputs inputs_;
  at::Tensor nodes_, edges_;  // a graph stays on the device
};

}  // namespace cleanfold
