#pragma once

#include "records/incident.hpp"
#include "trainers/health/divergence.hpp"
#include "trainers/health/step_snapshot.hpp"

namespace cleanfold {

enum class Symptom {
  none,
  runaway_loss,         // finite, but a divergence
  non_finite_loss,      // or, in evaluation, a non-finite output
  non_finite_gradient,  // under a finite loss
};

/// A bad step, and what was known when it came.
struct BadStep {
  const StepSnapshot& snapshot;
  Symptom symptom;
  std::int64_t step;
  c10::Device device;
  const DivergenceDetector& losses;
  bool scale_at_floor;
  bool locate_overflow;  // whether a harmless overflow is worth a traced replay
  std::function<void()> beat;
};

/// Replays the step, unscaled and then in fp32, and reads the cause from what turns finite. The first
/// incident is the cause; a device_mismatch, if any, is the last. Only scaler_overflow is harmless.
std::vector<Incident> diagnose(const BadStep& bad);

/// A scaler_overflow in the batch of these samples, as far as it is known without a replay.
Incident scaler_overflow(std::int64_t step, double scale, std::vector<std::string> samples);

/// The incident, if these outputs of a training step look like probabilities.
std::optional<Incident> check_for_probabilities(const at::Tensor& outputs, std::int64_t step);

}  // namespace cleanfold
