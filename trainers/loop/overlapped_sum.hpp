#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/loop/flat.hpp"

namespace cleanfold {

/// Sums the flat gradients over a process group while the backward pass is still computing those of earlier
/// layers. Every member starts the same buckets in the same order, whichever parameters its own pass reaches.
class OverlappedSum {
 public:
  OverlappedSum(ProcessGroup& process_group, const FlatParameters& parameters);
  OverlappedSum(const OverlappedSum&) = delete;
  OverlappedSum& operator=(const OverlappedSum&) = delete;
  ~OverlappedSum();

  /// The next backward pass is the step's last: a bucket may start as soon as that has passed it.
  void expect_last_pass();
  /// Starts the buckets that are left. Later work on the device sees the sums.
  void finish();

 private:
  void mark_complete(std::size_t parameter);
  void start_buckets_from(std::int64_t offset);

  ProcessGroup& process_group_;
  at::Tensor gradients_;
  std::vector<std::int64_t> offsets_;  // of the parameters
  std::vector<bool> complete_;         // in the last pass; cut back to the last parameter that is not
  std::size_t started_ = 0;
  std::vector<std::function<void()>> remove_hooks_;
};

}  // namespace cleanfold
