#include "tasks/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

namespace cleanfold::tasks {
namespace {

using Score = std::optional<double>;

Score ratio(double part, double whole) {
  return whole > 0 ? Score(part / whole) : std::nullopt;
}

/// The mean of the scores that are defined.
class Mean {
 public:
  void add(Score score) {
    sum_ += score.value_or(0);
    count_ += score ? 1 : 0;
  }
  Score value() const { return ratio(sum_, count_); }

 private:
  double sum_ = 0;
  double count_ = 0;
};

/// One-vs-rest scores of a class.
struct ClassScores {
  Score f1, auc, average_precision, sensitivity, specificity;
};

// Samples with equal probabilities pass a threshold together, which is how scikit-learn treats ties.
void score_ranking(const Predictions& predictions, int label, double positives, double negatives,
                   ClassScores& scores) {
  std::vector<std::pair<double, bool>> ranked;
  for (std::size_t i = 0; i < predictions.labels.size(); ++i) {
    ranked.emplace_back(predictions.probabilities[i * predictions.classes + label],
                        predictions.labels[i] == label);
  }
  std::ranges::sort(ranked, std::greater());

  double true_positives = 0;
  double ordered_pairs = 0;
  double precisions = 0;
  for (std::size_t begin = 0, end = 0; begin < ranked.size(); begin = end) {
    double new_positives = 0;
    for (; end < ranked.size() && ranked[end].first == ranked[begin].first; ++end) {
      new_positives += ranked[end].second ? 1 : 0;
    }
    ordered_pairs +=
        (static_cast<double>(end - begin) - new_positives) * (true_positives + new_positives / 2);
    true_positives += new_positives;
    precisions += new_positives * true_positives / static_cast<double>(end);
  }
  scores.auc = ordered_pairs / (positives * negatives);
  scores.average_precision = precisions / positives;
}

ClassScores score_class(const Predictions& predictions, const std::vector<int>& predicted, int label) {
  double positives = 0;
  double true_positives = 0;
  double false_positives = 0;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const bool positive = predictions.labels[i] == label;
    if (positive) ++positives;
    if (predicted[i] == label) ++(positive ? true_positives : false_positives);
  }
  const double negatives = static_cast<double>(predicted.size()) - positives;
  ClassScores scores{.f1 = ratio(2 * true_positives, positives + true_positives + false_positives),
                     .sensitivity = ratio(true_positives, positives),
                     .specificity = ratio(negatives - false_positives, negatives)};
  if (positives > 0 && negatives > 0) score_ranking(predictions, label, positives, negatives, scores);
  return scores;
}

Score mean_where_defined(const std::vector<ClassScores>& classes, Score ClassScores::* score) {
  Mean mean;
  for (const ClassScores& scores : classes) mean.add(scores.*score);
  return mean.value();
}

Metric metric(const std::string& name, Score value, const std::string& reason) {
  return {name, value, value ? "" : reason};
}

// If there are no predictions, or one is not finite, adds each of `names` as undefined and returns true.
bool add_undefined(std::vector<Metric>& metrics, std::span<const char* const> names,
                   const std::vector<double>& predicted) {
  const bool finite = std::ranges::all_of(predicted, [](double value) { return std::isfinite(value); });
  if (finite && !predicted.empty()) return false;
  for (const char* name : names) {
    metrics.push_back(metric(name, {}, finite ? "there are no samples" : "a prediction is not finite"));
  }
  return true;
}

constexpr std::array class_metric_names{"accuracy",          "balanced_accuracy", "f1",         "auc",
                                        "average_precision", "sensitivity",       "specificity"};

}  // namespace

int most_probable(std::span<const double> probabilities) {
  return static_cast<int>(std::ranges::max_element(probabilities) - probabilities.begin());
}

int Predictions::predicted(std::size_t sample) const {
  if (!decisions.empty()) return decisions[sample];
  return most_probable(std::span(probabilities).subspan(sample * classes, classes));
}

const Metric* find_metric(const std::vector<Metric>& metrics, std::string_view name) {
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  return found == metrics.end() ? nullptr : &*found;
}

double value_of(const std::vector<Metric>& metrics, std::string_view name) {
  const Metric* found = find_metric(metrics, name);
  return found == nullptr ? NAN : found->value.value_or(NAN);
}

std::string format_score(double value, double like) {
  if (!std::isfinite(value)) return "undefined";
  if (std::abs(value) >= 1e9) return fmt::format("{:.3g}", value);
  const double size = std::abs(like);
  const int decimals = size >= 1000                  ? 1
                       : size < 0.01 && size > 1e-12 ? 1 - static_cast<int>(std::floor(std::log10(size)))
                                                     : 3;
  return fmt::format("{:.{}f}", value, decimals);
}

std::vector<Metric> classification_metrics(const Predictions& predictions,
                                           const std::vector<std::string>& class_names, int positive) {
  std::vector<Metric> metrics{mean_loss(predictions.losses)};
  if (add_undefined(metrics, class_metric_names, predictions.probabilities)) return metrics;

  const std::vector<int>& labels = predictions.labels;
  std::vector<int> predicted;
  double correct = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    predicted.push_back(predictions.predicted(i));
    if (predicted[i] == labels[i]) ++correct;
  }
  // Skip a class that is neither present nor predicted: its perfect specificity would inflate the mean.
  const bool binary = predictions.classes == 2;
  std::vector<ClassScores> classes;
  for (int label = 0; label < predictions.classes; ++label) {
    const ClassScores scores = score_class(predictions, predicted, label);
    classes.push_back(binary || scores.f1 ? scores : ClassScores{});
  }
  const auto overall = [&](Score ClassScores::* score) {
    return binary ? classes.at(positive < 0 ? 1 : positive).*score : mean_where_defined(classes, score);
  };

  // From here on, a metric is undefined only if all samples have the same class.
  const bool one_class = std::ranges::count(labels, labels[0]) == std::ssize(labels);
  const std::string reason = fmt::format("every sample is of class \"{}\"", class_names.at(labels[0]));
  const Score balanced = one_class ? Score() : mean_where_defined(classes, &ClassScores::sensitivity);
  metrics.push_back(metric("accuracy", correct / static_cast<double>(labels.size()), reason));
  metrics.push_back(metric("balanced_accuracy", balanced, reason));
  metrics.push_back(metric("f1", overall(&ClassScores::f1), reason + ", and none is predicted positive"));
  metrics.push_back(metric("auc", overall(&ClassScores::auc), reason));
  metrics.push_back(metric("average_precision", overall(&ClassScores::average_precision), reason));
  metrics.push_back(metric("sensitivity", overall(&ClassScores::sensitivity), reason));
  metrics.push_back(metric("specificity", overall(&ClassScores::specificity), reason));
  return metrics;
}

std::vector<Metric> multilabel_metrics(const Estimates& estimates) {
  std::vector<Metric> metrics{mean_loss(estimates.losses)};
  if (add_undefined(metrics, class_metric_names, estimates.predicted)) return metrics;
  std::array<Mean, class_metric_names.size()> means;
  for (std::size_t label = 0; label < estimates.width; ++label) {
    Predictions binary{.classes = 2};
    for (std::size_t i = label; i < estimates.truth.size(); i += estimates.width) {
      if (std::isnan(estimates.truth[i])) continue;
      binary.labels.push_back(static_cast<int>(estimates.truth[i]));
      binary.probabilities.insert(binary.probabilities.end(), {default_threshold, estimates.predicted[i]});
      if (!estimates.decisions.empty()) binary.decisions.push_back(estimates.decisions[i]);
    }
    const std::vector<Metric> own = classification_metrics(binary, {"0", "1"}, 1);
    for (std::size_t i = 0; i < means.size(); ++i) means[i].add(own[i + 1].value);
  }
  for (std::size_t i = 0; i < means.size(); ++i) {
    metrics.push_back(metric(class_metric_names[i], means[i].value(), "every sample has the same labels"));
  }
  return metrics;
}

std::vector<Metric> regression_metrics(const Estimates& estimates) {
  std::vector<Metric> metrics{mean_loss(estimates.losses)};
  if (add_undefined(metrics, std::array{"mae", "rmse", "r2"}, estimates.predicted)) return metrics;
  Mean mae;
  Mean rmse;
  Mean r2;
  for (std::size_t target = 0; target < estimates.width; ++target) {
    std::vector<double> truth;
    std::vector<double> predicted;
    for (std::size_t i = target; i < estimates.truth.size(); i += estimates.width) {
      if (std::isnan(estimates.truth[i])) continue;
      truth.push_back(estimates.truth[i]);
      predicted.push_back(estimates.predicted[i]);
    }
    if (truth.empty()) continue;
    // The mean is computed relative to the first value, so a constant target has a spread of exactly 0.
    const auto count = static_cast<double>(truth.size());
    double shifts = 0;
    for (const double value : truth) shifts += value - truth[0];
    const double centre = truth[0] + shifts / count;
    double absolute = 0;
    double squared = 0;
    double spread = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const double error = predicted[i] - truth[i];
      absolute += std::abs(error);
      squared += error * error;
      spread += (truth[i] - centre) * (truth[i] - centre);
    }
    mae.add(absolute / count);
    rmse.add(std::sqrt(squared / count));
    if (spread > 0) r2.add(1 - squared / spread);
  }
  metrics.push_back({"mae", mae.value()});
  metrics.push_back({"rmse", rmse.value()});
  metrics.push_back(metric("r2", r2.value(), "every sample has the same target"));
  return metrics;
}

Metric mean_loss(const std::vector<double>& losses) {
  const Score mean =
      ratio(std::accumulate(losses.begin(), losses.end(), 0.0), static_cast<double>(losses.size()));
  if (mean && !std::isfinite(*mean)) return metric("loss", {}, "the loss of a sample is not finite");
  return metric("loss", mean, "no sample has a loss");
}

double log_loss(double probability) {
  return -std::log(std::max(probability, std::numeric_limits<double>::epsilon()));
}

bool lower_is_better(std::string_view metric) {
  const std::string name = without_group(metric);
  return name == "loss" || name == "brier" || name == "mae" || name == "rmse" || name.starts_with("hd95");
}

bool has_direction(std::string_view metric) {
  return !without_group(metric).starts_with("calibration_");
}

}  // namespace cleanfold::tasks
