#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold::tasks {

/// Picks a class from one sample's probabilities.
using DecisionRule = int (*)(std::span<const double> probabilities);

/// Argmax. In a tie, the first class wins.
int most_probable(std::span<const double> probabilities);

/// A classifier's output on some samples.
struct Predictions {
  int classes = 0;
  std::vector<int> labels;
  std::vector<double> probabilities;  // `classes` values for each sample
  std::vector<double> losses;         // one for each sample
  std::vector<int> decisions;         // the predicted classes; if empty, the most probable ones

  int predicted(std::size_t sample) const;
};

struct Metric {
  std::string name;
  std::optional<double> value;
  std::string reason;  // why there is no value
};

/// Null if no metric has that name.
const Metric* find_metric(const std::vector<Metric>& metrics, std::string_view name);
/// NaN if the metric is missing or undefined.
double value_of(const std::vector<Metric>& metrics, std::string_view name);

/// Three decimals, or as many as a number of the size of `like` needs for two significant digits. NaN becomes
/// "undefined".
std::string format_score(double value, double like);
inline std::string format_score(double value) {
  return format_score(value, value);
}

/// The metric `loss`.
Metric mean_loss(const std::vector<double>& losses);

/// loss, accuracy, balanced_accuracy, f1, auc, average_precision, sensitivity and specificity, in that
/// order. Two classes are scored on `positive`; more are macro-averaged, each against the rest.
std::vector<Metric> classification_metrics(const Predictions& predictions,
                                           const std::vector<std::string>& class_names, int positive);

/// The cross-entropy of an event that was given this probability. It is clipped as in scikit-learn, since a
/// probability may have been rounded to 0.
double log_loss(double probability);

/// Several numbers for each sample: the probability of each label, or the value of each target.
struct Estimates {
  std::size_t width = 0;
  std::vector<double> truth, predicted;  // `width` for each sample; a NaN in `truth` is skipped
  std::vector<double> losses;            // one for each sample
  std::vector<int> decisions;            // for labels, like `predicted`: 1 if it is predicted, else 0
};

/// Without metrics.threshold, a label is predicted if its probability is above this.
inline constexpr double default_threshold = 0.5;

/// The metrics of a classification, each averaged over the labels for which it is defined.
std::vector<Metric> multilabel_metrics(const Estimates& estimates);

/// loss, mae, rmse and r2, each averaged over the targets for which it is defined.
std::vector<Metric> regression_metrics(const Estimates& estimates);

bool lower_is_better(std::string_view metric);
/// False for a metric that is best at a value in the middle of its range, so that it cannot rank arms.
bool has_direction(std::string_view metric);

inline bool is_group_metric(std::string_view metric) {
  return metric.starts_with("group_");
}
/// "auc" for "group_auc", and for "auc".
inline std::string without_group(std::string_view metric) {
  return std::string(is_group_metric(metric) ? metric.substr(metric.find('_') + 1) : metric);
}

}  // namespace cleanfold::tasks
