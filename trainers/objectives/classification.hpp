#pragma once

#include "trainers/objectives/objective.hpp"

namespace cleanfold::trainers {

/// The loss of a task with one class for each sample, whose probabilities are the softmax of the logits.
/// Logits with further axes are trained on the sample's class at every position.
class SoftmaxObjective : public Objective {
 public:
  static ObjectiveSpec fit(const TrainingTargets& targets);
  static at::Tensor example_targets(const at::Tensor& inputs, int outputs);

  at::Tensor predictions(const at::Tensor& logits) const final;
  at::Tensor log_odds(const at::Tensor& logits) const final;
  /// The fraction of folds whose predicted class differs from the ensemble's.
  at::Tensor disagreement(const at::Tensor& predictions) const final;
  double weight_of(const tasks::Samples& samples, int row) const final {
    return spec().class_weights[samples.labels[row]];
  }

 protected:
  using Objective::Objective;
  /// Applies the task's DecisionRule along the last axis.
  virtual at::Tensor decide(const at::Tensor& probabilities) const = 0;
};

}  // namespace cleanfold::trainers
