#pragma once

#include <ATen/core/Tensor.h>

#include <memory>

#include "trainers/device/link.hpp"

namespace cleanfold {

/// The workers that share one fold: usually just one. All of them call sum() in the same order.
class ProcessGroup {
 public:
  ProcessGroup(int member, int size, bool sums) : member_(member), size_(size), sums_(sums) {}
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  virtual ~ProcessGroup() = default;

  int size() const { return size_; }
  /// Whether steps go through sum(). One worker's need not.
  bool sums() const { return sums_; }
  bool leads() const { return member_ == 0; }
  /// Whether this member does the `index`th of some pieces of work.
  bool takes(std::size_t index) const { return index % size_ == static_cast<std::size_t>(member_); }

  /// Replaces contiguous fp32 or fp64 values, on any device, with their sum over all members.
  virtual void sum(const at::Tensor& values) = 0;
  /// The same for fp32 values on the process group's device, beside later work. They may not be touched until
  /// finish_sums().
  virtual void start_sum(const at::Tensor& values) { sum(values); }
  virtual void finish_sums() {}
  /// The leader's value, on every member.
  int from_leader(int value);

 private:
  int member_;
  int size_;
  bool sums_;
};

/// NCCL between GPUs; on the CPU, sums travel over the supervisors' MPI. With CLEANFOLD_FORCE_NCCL set,
/// a lone GPU sums with NCCL too, which lets NCCL be tried on a machine that has one.
std::unique_ptr<ProcessGroup> make_process_group(Link& link, int member, int size, c10::Device device);

}  // namespace cleanfold
