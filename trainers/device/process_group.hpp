#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

#include "trainers/device/link.hpp"

namespace cleanfold::trainers {

/// The workers that train one fold together, usually just one. All members must call all_reduce() in the same
/// order.
class ProcessGroup {
 public:
  ProcessGroup(int member, int size, bool is_distributed)
      : member_(member), size_(size), is_distributed_(is_distributed) {}
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  virtual ~ProcessGroup() = default;

  int size() const { return size_; }
  /// Whether training steps must call all_reduce(). A single worker can skip it.
  bool is_distributed() const { return is_distributed_; }
  bool leads() const { return member_ == 0; }
  /// Whether work item `index` belongs to this member. Items are assigned round-robin.
  bool takes(std::size_t index) const { return index % size_ == static_cast<std::size_t>(member_); }

  /// All-reduce: replaces contiguous fp32 or fp64 values, on any device, with their sum over all members.
  virtual void all_reduce(const at::Tensor& values) = 0;
  /// Asynchronous all_reduce() of fp32 values on the group's device. Do not use the values before
  /// finish_all_reduces().
  virtual void start_all_reduce(const at::Tensor& values) { all_reduce(values); }
  virtual void finish_all_reduces() {}
  /// Broadcasts the leader's value to every member.
  int broadcast(int value);

 private:
  int member_;
  int size_;
  bool is_distributed_;
};

/// Uses NCCL between GPUs. On the CPU, sums are relayed through the supervisors' MPI. With
/// CLEANFOLD_FORCE_NCCL set, a single GPU uses NCCL too, so that NCCL can be tested on a machine with one
/// GPU.
std::unique_ptr<ProcessGroup> make_process_group(Link& link, int member, int size, c10::Device device);

}  // namespace cleanfold::trainers
