#pragma once

#include <span>

#include "folds/samples.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold {

/// One weight for each class, as train.class_weights asks. Reads no label but those of `train_rows`.
std::vector<double> class_weights(const Settings& settings, const Samples& samples,
                                  std::span<const int> train_rows);

/// Cross-entropy with class weights and label smoothing as PyTorch defines them, or the model's own loss.
/// Logits with further axes, [batch, classes, y, x], are trained on the sample's label at every position,
/// and their probabilities are averaged.
class Objective {
 public:
  Objective(std::vector<double> weights, double smoothing, c10::Device device);

  const std::vector<double>& weights() const { return weights_; }

  /// The weighted mean, in the type of `logits`. `weight` is the sum of the targets' class weights.
  at::Tensor loss(Model& model, const at::Tensor& logits, const at::Tensor& targets, double weight) const;

  /// [batch, classes + 1] in fp64: each sample's probabilities, then its unweighted loss.
  static at::Tensor score(Model& model, const at::Tensor& logits, const at::Tensor& targets);
  /// How many samples are classified correctly, as a scalar.
  static at::Tensor hits(const at::Tensor& logits, const at::Tensor& targets);

 private:
  std::vector<double> weights_;
  at::Tensor coefficients_;  // row c: what each log-probability counts for in the loss of class c
};

}  // namespace cleanfold
