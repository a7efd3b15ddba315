#include "folds/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cleanfold {
namespace {

using Score = std::optional<double>;

Score ratio(double part, double whole) {
  return whole > 0 ? Score(part / whole) : std::nullopt;
}

/// One class against the rest.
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

  double hits = 0;
  double ordered_pairs = 0;
  double precisions = 0;
  for (std::size_t begin = 0, end = 0; begin < ranked.size(); begin = end) {
    double new_hits = 0;
    for (; end < ranked.size() && ranked[end].first == ranked[begin].first; ++end) {
      new_hits += ranked[end].second ? 1 : 0;
    }
    ordered_pairs += (static_cast<double>(end - begin) - new_hits) * (hits + new_hits / 2);
    hits += new_hits;
    precisions += new_hits * hits / static_cast<double>(end);
  }
  scores.auc = ordered_pairs / (positives * negatives);
  scores.average_precision = precisions / positives;
}

ClassScores score_class(const Predictions& predictions, const std::vector<int>& predicted, int label) {
  double positives = 0;
  double hits = 0;
  double false_alarms = 0;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const bool positive = predictions.labels[i] == label;
    if (positive) ++positives;
    if (predicted[i] == label) ++(positive ? hits : false_alarms);
  }
  const double negatives = static_cast<double>(predicted.size()) - positives;
  ClassScores scores{.f1 = ratio(2 * hits, positives + hits + false_alarms),
                     .sensitivity = ratio(hits, positives),
                     .specificity = ratio(negatives - false_alarms, negatives)};
  if (positives > 0 && negatives > 0) score_ranking(predictions, label, positives, negatives, scores);
  return scores;
}

Score mean_where_defined(const std::vector<ClassScores>& classes, Score ClassScores::* score) {
  double sum = 0;
  double count = 0;
  for (const ClassScores& scores : classes) {
    if (!(scores.*score)) continue;
    sum += *(scores.*score);
    ++count;
  }
  return ratio(sum, count);
}

Metric metric(const char* name, Score value, const std::string& reason) {
  return {name, value, value ? "" : reason};
}

Metric mean_loss(const std::vector<double>& losses) {
  const Score mean =
      ratio(std::accumulate(losses.begin(), losses.end(), 0.0), static_cast<double>(losses.size()));
  if (mean && !std::isfinite(*mean)) return metric("loss", {}, "the loss of a sample is not finite");
  return metric("loss", mean, "no sample has a loss");
}

std::optional<std::string> why_unscorable(const Predictions& predictions) {
  if (predictions.labels.empty()) return "there are no samples";
  if (std::ranges::all_of(predictions.probabilities, [](double p) { return std::isfinite(p); })) return {};
  return "a predicted probability is not finite";
}

}  // namespace

int Predictions::predicted(std::size_t sample) const {
  const double* row = probabilities.data() + sample * classes;
  return static_cast<int>(std::max_element(row, row + classes) - row);
}

std::vector<Metric> classification_metrics(const Predictions& predictions,
                                           const std::vector<std::string>& class_names, int positive) {
  std::vector<Metric> metrics{mean_loss(predictions.losses)};
  if (const auto reason = why_unscorable(predictions)) {
    for (const char* name :
         {"accuracy", "balanced_accuracy", "f1", "auc", "average_precision", "sensitivity", "specificity"}) {
      metrics.push_back(metric(name, {}, *reason));
    }
    return metrics;
  }

  const std::vector<int>& labels = predictions.labels;
  std::vector<int> predicted;
  double correct = 0;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    predicted.push_back(predictions.predicted(i));
    if (predicted[i] == labels[i]) ++correct;
  }
  // A class that is neither present nor predicted would add a perfect specificity for nothing.
  const bool binary = predictions.classes == 2;
  std::vector<ClassScores> classes;
  for (int label = 0; label < predictions.classes; ++label) {
    const ClassScores scores = score_class(predictions, predicted, label);
    classes.push_back(binary || scores.f1 ? scores : ClassScores{});
  }
  const auto overall = [&](Score ClassScores::* score) {
    return binary ? classes.at(positive < 0 ? 1 : positive).*score : mean_where_defined(classes, score);
  };

  // From here on, only a lone class can leave a metric undefined.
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

bool lower_is_better(std::string_view metric) {
  constexpr std::string_view prefix = "group_";
  if (metric.starts_with(prefix)) metric.remove_prefix(prefix.size());
  return metric == "loss" || metric == "mae" || metric == "rmse";
}

}  // namespace cleanfold
