#pragma once

#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold::tasks {

/// A metric for the bootstrap. It takes how often each unit was drawn, and returns the value, or NaN if it is
/// undefined. Work that does not depend on the weights, such as sorting, is done once, so a call takes linear
/// time.
using WeightedMetric = std::function<double(const std::vector<int>& weights)>;

/// The mean of `values`, where values[i] belongs to the unit units[i].
WeightedMetric weighted_mean(const std::vector<double>& values, const std::vector<int>& units);

/// Whether the metric depends on the order of the samples' scores.
bool is_ranking_metric(const std::string& metric);
/// `metric` is auc or average_precision.
WeightedMetric ranking_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                              const std::vector<int>& units);

/// A mean that skips undefined values, such as the NaN from 0 / 0.
class MeanWhereDefined {
 public:
  void add(double value) {
    if (!std::isfinite(value)) return;
    sum_ += value;
    ++count_;
  }
  double value() const { return sum_ / count_; }

 private:
  double sum_ = 0;
  double count_ = 0;
};

/// Weighted sums over the samples, one in each slot. Most metrics are a function of a few such sums.
class Sums {
 public:
  explicit Sums(std::size_t slots) : slots_(slots) {}

  void add(int unit, std::size_t slot, double amount = 1) {
    terms_.push_back({unit, static_cast<int>(slot), amount});
  }
  std::vector<double> weighted(const std::vector<int>& weights) const {
    std::vector<double> sums(slots_);
    for (const Term& term : terms_) sums[term.slot] += weights[term.unit] * term.amount;
    return sums;
  }

 private:
  struct Term {
    int unit, slot;
    double amount;
  };
  std::size_t slots_;
  std::vector<Term> terms_;
};

/// One-vs-rest counts of a class: true positives, false negatives, false positives and the total.
struct ConfusionCounts {
  double true_positives, false_negatives, false_positives, all;

  double of(std::string_view metric) const {
    if (metric == "accuracy") return 1 - (false_negatives + false_positives) / all;
    if (metric == "balanced_accuracy") return (of("sensitivity") + of("specificity")) / 2;
    if (metric == "f1") return 2 * true_positives / (2 * true_positives + false_negatives + false_positives);
    const double positives = true_positives + false_negatives;
    const double predicted = true_positives + false_positives;
    if (metric == "specificity") return 1 - false_positives / (all - positives);
    if (metric == "ppv") return true_positives / predicted;
    if (metric == "npv") return 1 - false_negatives / (all - predicted);
    if (metric == "mcc") {
      return correlation(true_positives * all - positives * predicted, positives * (all - positives),
                         predicted * (all - predicted));
    }
    return true_positives / positives;
  }

  /// Undefined for a constant truth. For a constant prediction it is 0, as in scikit-learn.
  static double correlation(double covariance, double of_truth, double of_prediction) {
    return of_truth == 0 ? NAN : of_prediction == 0 ? 0 : covariance / std::sqrt(of_truth * of_prediction);
  }
};

/// The macro average of `score` over the classes, labels or targets where it is defined. Each of them has
/// `each` consecutive sums.
template <class Score>
WeightedMetric mean_over_outputs(Sums sums, std::size_t each, const Score& score) {
  return [sums = std::move(sums), each, score](const std::vector<int>& weights) {
    const std::vector<double> sum = sums.weighted(weights);
    MeanWhereDefined mean;
    for (std::size_t start = 0; start < sum.size(); start += each) mean.add(score(&sum[start]));
    return mean.value();
  };
}

}  // namespace cleanfold::tasks
