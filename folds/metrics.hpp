#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold {

/// A classifier's output on some samples.
struct Predictions {
  int classes = 0;
  std::vector<int> labels;
  std::vector<double> probabilities;  // `classes` for each sample
  std::vector<double> losses;         // one for each sample

  /// The most probable class; the first of equals.
  int predicted(std::size_t sample) const;
};

struct Metric {
  std::string name;
  std::optional<double> value;
  std::string reason;  // why there is no value
};

/// loss, accuracy, balanced_accuracy, f1, auc, average_precision, sensitivity and specificity, in that
/// order. Two classes are scored on `positive`; more are macro-averaged, each against the rest.
std::vector<Metric> classification_metrics(const Predictions& predictions,
                                           const std::vector<std::string>& class_names, int positive);

bool lower_is_better(std::string_view metric);

}  // namespace cleanfold
