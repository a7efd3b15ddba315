#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Moves the buffers that a step can change, such as BatchNorm's running statistics, into one vector per
/// dtype. Saving, restoring and averaging them then take a fixed number of operator calls for any network.
class FlatBuffers {
 public:
  FlatBuffers(const Model& model, const settings::Settings& settings);

  const std::vector<at::Tensor>& values() const { return values_; }

  void save();
  /// Like save(), unless `halted`, a bool tensor on the buffers' device, is true.
  void save_unless(const at::Tensor& halted);
  void restore();

  /// The change since save(), in fp32, weighted as this member's term of the process group's mean. Averaging
  /// changes instead of values leaves constant buffers exactly unchanged. Integer counters come from the
  /// leader.
  std::vector<at::Tensor> weighted_changes(double share, bool leads) const;
  /// Sets the buffers to their saved values plus `changes`: the concatenated, all-reduced weighted_changes().
  void apply_changes(const at::Tensor& changes);

 private:
  std::vector<at::Tensor> values_, saved_;
};

}  // namespace cleanfold::trainers
