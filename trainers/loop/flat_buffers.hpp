#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold {

/// Moves the buffers that a step can change, such as BatchNorm's running statistics, into one vector for each
/// type. Saving, restoring and averaging them then take as many operators for any network.
class FlatBuffers {
 public:
  FlatBuffers(const Model& model, const Settings& settings);

  const std::vector<at::Tensor>& values() const { return values_; }

  void save();
  /// `halted` is a bool on their device.
  void save_unless(const at::Tensor& halted);
  void restore();

  /// What has changed since save(), in fp32, as this member's term of the process group's mean. Changes are
  /// averaged, not values, which leaves constants exactly as they were. Counters are the leader's.
  std::vector<at::Tensor> weighted_changes(double share, bool leads) const;
  /// Sets them to the saved values plus these sums of weighted_changes(), end to end.
  void apply_changes(const at::Tensor& changes);

 private:
  std::vector<at::Tensor> values_, saved_;
};

}  // namespace cleanfold
