#pragma once

#include "trainers/device/team.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/timing.hpp"
#include "trainers/tasks/pass.hpp"

namespace cleanfold {

/// What the host reads of a step before it decides about it.
struct Reading {
  double loss = 0;
  double gradient_norm = 0;  // unscaled
  double hits = 0;
  at::Tensor logits;    // of this member's last part
  std::string anomaly;  // anomaly mode's complaint, if it was on and had one
};

/// One optimizer step in two halves: measure(), then apply() or undo().
class Stepper {
 public:
  Stepper(Model& model, const Objective& objective, Team& team, const Settings& settings, Timing& timing);

  /// Runs this member's parts of the batch and sums over the team, with one read from the device.
  Reading measure(const std::vector<Part>& parts, const PassOptions& options);
  void apply(const Reading& reading, double rate_factor);
  /// Puts back what measure() changed, such as BatchNorm's running statistics.
  void undo();

  Optimizer& optimizer() { return optimizer_; }

 private:
  at::Tensor run_parts(const std::vector<Part>& parts, const PassOptions& options, Reading& reading);
  void average_buffers(const std::vector<Part>& parts);

  Model& model_;
  const Objective& objective_;
  Team& team_;
  const Settings& settings_;
  Timing& timing_;
  FlatParameters parameters_;
  Optimizer optimizer_;
  std::vector<at::Tensor> buffers_;
  std::vector<at::Tensor> buffers_before_;
};

}  // namespace cleanfold
