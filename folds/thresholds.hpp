#pragma once

#include "folds/split.hpp"

// A fold's thresholds are one number for two classes, or one for each label. They are empty for the default.
namespace cleanfold::folds {

/// What thresholds are chosen from. No held-out sample is among it.
struct ThresholdEvidence {
  std::span<const int> train_rows;
  std::span<const double> class_weights;  // of the loss
  const tasks::Outputs& validation;
};

/// Applies metrics.threshold. A chosen threshold lies midway between two validation samples. If the
/// validation split lacks positives or negatives, the rule "prevalence" is used.
std::vector<double> choose_thresholds(const tasks::Samples& samples, const settings::Settings& settings,
                                      const ThresholdEvidence& evidence);

/// The thresholds of an ensemble or a final model: the means of the folds'.
std::vector<double> mean_thresholds(const std::vector<std::vector<double>>& of_folds);

/// Warns if the threshold would be chosen on few positives or negatives of this fold.
void warn_of_few_cases(const tasks::Samples& samples, const FoldRows& rows, Problems& problems);

}  // namespace cleanfold::folds
