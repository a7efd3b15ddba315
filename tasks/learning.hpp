#pragma once

#include <cmath>
#include <cstdint>

#include "tasks/metrics.hpp"

namespace cleanfold::tasks {

/// A reason to distrust a fold that has finished.
struct Flag {
  std::string kind;
  std::string message;  // ends with the advice
};

/// A fold's training loss and accuracy for each epoch. There is at least one epoch.
struct LearningCurve {
  std::span<const int> train_rows;
  std::vector<double> losses, accuracies;
  double constant_loss = NAN;  // the training loss of the best constant prediction
  std::int64_t steps = 0;
  bool shifts_classes = false;  // class weights, balanced sampling or focal loss move the probabilities
  bool chose_earlier = false;   // an epoch before the last was scored

  /// The last training loss, as a share of `constant_loss`.
  double fit() const { return losses.back() / constant_loss; }
  /// Whether the loss has fallen by less than a tenth.
  bool is_flat() const { return losses.back() / losses.front() > 0.9; }
};

/// The flag for a network that is no better than a constant prediction. `symptom` describes the evidence.
Flag learnt_nothing(std::string_view symptom);

/// Returns a flag unless the network clearly beats the majority class, either on the training labels in the
/// last epoch or on the held-out samples.
std::optional<Flag> check_against_majority(const std::vector<double>& train_accuracies,
                                           const std::vector<int>& train_labels, const Predictions& held_out);

}  // namespace cleanfold::tasks
