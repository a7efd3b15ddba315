#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/loop/flat.hpp"

namespace cleanfold::trainers {

/// All-reduces the flat gradients in buckets, overlapped with the backward pass of earlier layers. Every
/// member starts the same buckets in the same order, even if its own pass does not reach all parameters.
class BucketedAllReduce {
 public:
  BucketedAllReduce(ProcessGroup& process_group, const FlatParameters& parameters);
  BucketedAllReduce(const BucketedAllReduce&) = delete;
  BucketedAllReduce& operator=(const BucketedAllReduce&) = delete;
  ~BucketedAllReduce();

  /// Call before the step's last backward pass, in which a bucket starts once its gradients are complete.
  void expect_last_pass();
  /// Starts the remaining buckets. Later work on the device sees the sums.
  void finish();

 private:
  void mark_complete(std::size_t parameter);
  void start_buckets_from(std::int64_t offset);

  ProcessGroup& process_group_;
  at::Tensor gradients_;
  std::vector<std::int64_t> offsets_;  // of the parameters
  std::vector<bool> complete_;  // per parameter, in the last pass; complete entries are popped from the end
  std::size_t started_ = 0;
  std::vector<std::function<void()>> remove_hooks_;
};

}  // namespace cleanfold::trainers
