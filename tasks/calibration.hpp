#pragma once

#include "tasks/weighted_metric.hpp"

// How well predicted probabilities agree with what is observed.
namespace cleanfold::tasks {

/// The squared error of the probabilities: of the positive class of two, summed over more classes, or
/// averaged over labels.
WeightedMetric brier_score(const Samples& samples, const Outputs& outputs, const std::vector<int>& units);

/// For two classes: the slope of a logistic regression of the truth on the predicted log-odds. Below 1, the
/// predictions are too extreme. Undefined if the log-odds separate the classes.
WeightedMetric calibration_slope(const Samples& samples, const Outputs& outputs,
                                 const std::vector<int>& units);

/// For two classes: what has to be added to the log-odds for the mean probability to equal the share of
/// positives. Below 0, the predictions are too high.
WeightedMetric calibration_intercept(const Samples& samples, const Outputs& outputs,
                                     const std::vector<int>& units);

/// A point of Vickers and Elkin's decision curve: true positives for each sample, less the false positives
/// weighted by the odds of the threshold.
struct NetBenefit {
  double threshold, of_model, of_treating_all;
};

/// For two classes: the points at 1 / `steps`, 2 / `steps` and so on, below 1.
std::vector<NetBenefit> decision_curve(const Samples& samples, const Outputs& outputs, int steps);

}  // namespace cleanfold::tasks
