#pragma once

#include "folds/metrics.hpp"
#include "folds/samples.hpp"

namespace cleanfold {

/// What a network gave for some samples.
struct Outputs {
  std::vector<int> rows;  // into Samples
  /// values_per_sample() for each row: the probability of each class or label, or each target's value in its
  /// own units. For segmentation, three counts of positions on the original grid for each class, without
  /// the ignored ones: predicted and true, predicted, true.
  std::vector<double> values;
  std::vector<double> losses;  // one for each row
};

std::size_t values_per_sample(const Samples& samples);

/// The names of the metrics that score() gives, in its order.
std::vector<std::string> metric_names(const Samples& samples);

/// The task's metrics, `loss` first. With groups, the same follow with `group_` in front.
std::vector<Metric> score(const Samples& samples, const Outputs& outputs);

/// The outputs of a classification, with their labels.
Predictions as_predictions(const Samples& samples, const Outputs& outputs);

}  // namespace cleanfold
