#pragma once

#include "records/incident.hpp"
#include "trainers/health/divergence.hpp"
#include "trainers/health/step_snapshot.hpp"

namespace cleanfold::trainers {

enum class Symptom {
  none,
  runaway_loss,         // finite, but diverging
  non_finite_loss,      // or, in evaluation, a non-finite output
  non_finite_gradient,  // while the loss is finite
};

/// A bad step, and the training state when it happened.
struct BadStep {
  const StepSnapshot& snapshot;
  Symptom symptom;
  std::int64_t step;
  c10::Device device;
  const DivergenceDetector& losses;
  bool scale_at_floor;
  bool locate_overflow;  // whether a harmless overflow is worth a traced replay
  std::function<void()> heartbeat;
};

/// Replays the step without loss scaling and then in fp32, and infers the cause from which replay is finite.
/// The first incident is the cause; a device_mismatch, if any, comes last. Only scaler_overflow is harmless.
std::vector<records::Incident> diagnose(const BadStep& bad);

/// A scaler_overflow incident for the batch of these samples, with only the facts known without a replay.
records::Incident scaler_overflow(std::int64_t step, double scale, std::vector<std::string> samples);

/// An incident, if these outputs of a training step look like probabilities instead of logits.
std::optional<records::Incident> check_for_probabilities(const at::Tensor& outputs, std::int64_t step);

}  // namespace cleanfold::trainers
