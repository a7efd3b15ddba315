#pragma once

#include <optional>

#include "trainers/health/trace.hpp"

namespace cleanfold::trainers {

/// Everything that one step depends on: the model, its state before the step, the batch and the random state.
struct StepSnapshot {
  ModelSpec spec;
  ObjectiveSpec objective;
  checkpoints::TensorMap state;
  std::vector<Microbatch> microbatches;
  std::map<int, std::string> ids;  // sample ids, by row
  bool training = true;            // else a forward pass in evaluation mode
  Precision precision = Precision::fp32;
  double scale = 1;
  std::optional<double> fault;

  /// Writes step.safetensors, and a copy of the network's file if there is one.
  void save(const fs::path& folder) const;
  static StepSnapshot load(const fs::path& folder);
  std::vector<std::string> ids_of(const std::vector<int>& rows) const;
};

struct ReplayOptions {
  c10::Device device = c10::kCPU;
  Precision precision = Precision::fp32;
  double scale = 1;
  std::optional<double> fault;
  bool traced = false;  // checks every operator; in anomaly mode too, unless health.anomaly is "off"
  std::function<void()> heartbeat;  // called after each operator of the forward pass
};

struct Replay {
  double loss = NAN;
  double gradient_norm = 0;          // unscaled; 0 in evaluation mode
  bool drew_random_numbers = false;  // known on the CPU only
  std::string anomaly;               // anomaly mode's error message
  Trace trace;

  bool finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// Runs the step on a separate copy of the model, so that training is not affected.
Replay replay(const StepSnapshot& snapshot, const ReplayOptions& options);

/// The factor by which CLEANFOLD_INJECT_DEVICE_FAULT=STEP[:FACTOR] multiplies the gradient of `step`. From
/// STEP on, the training device's gradients are multiplied by FACTOR (default: NaN), but those of the CPU
/// reference are not. This tests device_mismatch without a broken GPU.
std::optional<double> injected_fault(std::int64_t step);

}  // namespace cleanfold::trainers
