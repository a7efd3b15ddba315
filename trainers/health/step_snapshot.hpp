#pragma once

#include <optional>

#include "trainers/health/trace.hpp"

namespace cleanfold {

/// All that one step depends on: the model, its state before the step, the batch and the random state.
struct StepSnapshot {
  ModelSpec spec;
  ObjectiveSpec objective;
  TensorMap state;
  std::vector<Microbatch> microbatches;
  std::map<int, std::string> ids;  // of the microbatches' rows
  bool training = true;            // else a forward pass in evaluation mode
  Precision precision = Precision::fp32;
  double scale = 1;
  std::optional<double> fault;

  /// As step.safetensors, beside a copy of model.file if there is one.
  void save(const fs::path& folder) const;
  static StepSnapshot load(const fs::path& folder);
  std::vector<std::string> ids_of(const std::vector<int>& rows) const;
};

struct ReplayOptions {
  c10::Device device = c10::kCPU;
  Precision precision = Precision::fp32;
  double scale = 1;
  std::optional<double> fault;
  bool traced = false;         // checks every operator; in anomaly mode too, unless health.anomaly is "off"
  std::function<void()> beat;  // called after each operator of the forward pass
};

struct Replay {
  double loss = NAN;
  double gradient_norm = 0;          // unscaled; 0 in evaluation mode
  bool drew_random_numbers = false;  // known on the CPU only
  std::string anomaly;               // anomaly mode's complaint
  Trace trace;

  bool finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// Runs the step on a model of its own, so that training cannot notice.
Replay replay(const StepSnapshot& snapshot, const ReplayOptions& options);

/// What CLEANFOLD_INJECT_DEVICE_FAULT=STEP[:FACTOR] multiplies the gradient of `step` by. From STEP on,
/// the training device gives gradients that are wrong by FACTOR (default: NaN), and the CPU that it is
/// compared with does not. It lets device_mismatch be tried without a broken GPU.
std::optional<double> injected_fault(std::int64_t step);

}  // namespace cleanfold
