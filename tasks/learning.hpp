#pragma once

#include "tasks/metrics.hpp"

namespace cleanfold {

/// A reason to distrust a fold that has finished.
struct Flag {
  std::string kind;
  std::string message;  // ends with the advice
};

/// What a fold's training showed, with a value for each epoch. There is at least one.
struct LearningCurve {
  std::span<const int> train_rows;
  std::vector<double> losses, accuracies;

  /// Whether the loss has fallen by less than a tenth.
  bool is_flat() const { return losses.back() / losses.front() > 0.9; }
};

/// For a network that does no better than a constant prediction. `symptom` says how that shows.
Flag learnt_nothing(std::string_view symptom);

/// A flag, if the network is clearly better than the commonest class neither on its training labels, in the
/// last of these epochs, nor on the held-out samples.
std::optional<Flag> check_against_majority(const std::vector<double>& train_accuracies,
                                           const std::vector<int>& train_labels, const Predictions& held_out);

}  // namespace cleanfold
