#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold {

/// Picks a class from one sample's probabilities.
using DecisionRule = int (*)(std::span<const double> probabilities);

/// The first of equals.
int most_probable(std::span<const double> probabilities);

/// A classifier's output on some samples.
struct Predictions {
  int classes = 0;
  std::vector<int> labels;
  std::vector<double> probabilities;  // `classes` for each sample
  std::vector<double> losses;         // one for each sample
  DecisionRule decide = most_probable;

  int predicted(std::size_t sample) const;
};

struct Metric {
  std::string name;
  std::optional<double> value;
  std::string reason;  // why there is no value
};

/// Null if there is none of that name.
const Metric* find_metric(const std::vector<Metric>& metrics, std::string_view name);
/// NaN if it is missing or undefined.
double value_of(const std::vector<Metric>& metrics, std::string_view name);

/// With three decimals, or with as many as a score of the size of `like` needs to show two digits.
/// "undefined" for NaN.
std::string format_score(double value, double like);
inline std::string format_score(double value) {
  return format_score(value, value);
}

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
  std::vector<double> truth, predicted;  // `width` for each sample; a truth of NaN does not count
  std::vector<double> losses;            // one for each sample
};

/// A label is predicted if its probability is above this.
inline constexpr double label_threshold = 0.5;

/// The metrics of a classification, each averaged over the labels for which it is defined.
std::vector<Metric> multilabel_metrics(const Estimates& estimates);

/// loss, mae, rmse and r2, each averaged over the targets for which it is defined.
std::vector<Metric> regression_metrics(const Estimates& estimates);

/// Of one class in one case. Neither is defined if the class is neither there nor predicted.
struct Overlap {
  std::optional<double> dice, iou;
};

/// `counts` are a case's three for each class: predicted and true, predicted, true.
Overlap overlap_of(std::span<const double> counts, std::size_t class_number);

/// loss, dice, iou, then dice_CLASS and iou_CLASS for each class but the first. A class's score is the mean
/// over the cases where it is defined, and the overall one is the mean of those.
std::vector<Metric> segmentation_metrics(std::span<const double> counts, const std::vector<double>& losses,
                                         const std::vector<std::string>& class_names);

bool lower_is_better(std::string_view metric);

}  // namespace cleanfold
