#include "reports/statistics/weighted_metric.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "reports/statistics/ranking.hpp"

namespace cleanfold {
namespace {

// Here an undefined value is the NaN of 0 / 0.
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

// Most metrics are a function of a few sums over the samples.
class Sums {
 public:
  explicit Sums(std::size_t slots) : slots_(slots) {}

  void add(int unit, std::size_t slot, double amount = 1) {
    terms_.push_back({unit, static_cast<int>(slot), amount});
  }
  std::vector<double> under(const std::vector<int>& weights) const {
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

WeightedMetric mean_of(const std::vector<double>& values, const std::vector<int>& units) {
  return [values, units](const std::vector<int>& weights) {
    double sum = 0;
    double count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      sum += weights[units[i]] * values[i];
      count += weights[units[i]];
    }
    return sum / count;
  };
}

struct Step {
  int unit;
  bool positive;
  bool ends_tie;
};

double score_ranking(const std::vector<Step>& steps, const std::vector<int>& weights, bool auc) {
  Threshold above;
  Threshold at;
  double area = 0;
  for (const Step& step : steps) {
    const int weight = weights[step.unit];
    const int hits = weight * static_cast<int>(step.positive);
    at.hits += hits;
    at.false_alarms += weight - hits;
    if (!step.ends_tie) continue;
    area += auc ? (at.false_alarms - above.false_alarms) * (at.hits + above.hits) / 2
                : (at.hits - above.hits) * at.hits / std::max(at.hits + at.false_alarms, 1.0);
    above = at;
  }
  if (at.hits == 0 || at.false_alarms == 0) return NAN;
  return area / at.hits / (auc ? at.false_alarms : 1);
}

WeightedMetric ranking_metric(const Samples& samples, const Outputs& outputs, bool auc,
                              const std::vector<int>& units) {
  std::vector<std::vector<Step>> classes;
  for (int label = 0; label < std::ssize(samples.classes); ++label) {
    if (samples.positive >= 0 && label != samples.positive) continue;
    const std::vector<Ranked> ranking = rank_for(samples, outputs, label);
    std::vector<Step>& steps = classes.emplace_back();
    for (std::size_t i = 0; i < ranking.size(); ++i) {
      steps.push_back({units[ranking[i].index], ranking[i].positive,
                       i + 1 == ranking.size() || ranking[i + 1].score != ranking[i].score});
    }
  }
  return [classes = std::move(classes), auc](const std::vector<int>& weights) {
    MeanWhereDefined mean;
    for (const std::vector<Step>& steps : classes) mean.add(score_ranking(steps, weights, auc));
    return mean.value();
  };
}

// One class against the rest.
struct Counts {
  double hits, misses, false_alarms, all;

  double of(std::string_view metric) const {
    if (metric == "accuracy") return 1 - (misses + false_alarms) / all;
    if (metric == "balanced_accuracy") return (of("sensitivity") + of("specificity")) / 2;
    if (metric == "f1") return 2 * hits / (2 * hits + misses + false_alarms);
    if (metric == "specificity") return 1 - false_alarms / (all - hits - misses);
    return hits / (hits + misses);
  }
};

WeightedMetric classification_metric(const Samples& samples, const Outputs& outputs,
                                     const std::string& metric, const std::vector<int>& units) {
  const std::size_t classes = samples.classes.size();
  const Predictions predictions = as_predictions(samples, outputs);
  Sums sums(3 * classes);
  for (std::size_t i = 0; i < units.size(); ++i) {
    const int label = predictions.labels[i];
    const int predicted = predictions.predicted(i);
    sums.add(units[i], 3 * label + (predicted == label ? 0 : 1));
    if (predicted != label) sums.add(units[i], 3 * predicted + 2);
  }
  return [sums = std::move(sums), classes, metric,
          positive = samples.positive](const std::vector<int>& weights) {
    const std::vector<double> sum = sums.under(weights);
    double hits = 0;
    double all = 0;
    int present = 0;
    for (std::size_t c = 0; c < classes; ++c) {
      hits += sum[3 * c];
      all += sum[3 * c] + sum[3 * c + 1];
      if (sum[3 * c] + sum[3 * c + 1] > 0) ++present;
    }
    if (metric == "accuracy") return hits / all;
    const auto counts = [&](std::size_t c) {
      return Counts{sum[3 * c], sum[3 * c + 1], sum[3 * c + 2], all};
    };
    if (metric == "balanced_accuracy" && present < 2) return static_cast<double>(NAN);
    if (metric != "balanced_accuracy" && positive >= 0) return counts(positive).of(metric);
    MeanWhereDefined mean;
    for (std::size_t c = 0; c < classes; ++c) {
      if (!std::isnan(counts(c).of("f1")))
        mean.add(counts(c).of(metric == "balanced_accuracy" ? "sensitivity" : metric));
    }
    return mean.value();
  };
}

// The mean, over the classes, labels or targets that have one, of a score that follows from `each` sums.
template <class Score>
WeightedMetric mean_over_outputs(Sums sums, std::size_t each, const Score& score) {
  return [sums = std::move(sums), each, score](const std::vector<int>& weights) {
    const std::vector<double> sum = sums.under(weights);
    MeanWhereDefined mean;
    for (std::size_t start = 0; start < sum.size(); start += each) mean.add(score(&sum[start]));
    return mean.value();
  };
}

WeightedMetric multilabel_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                 const std::vector<int>& units) {
  const std::size_t labels = samples.classes.size();
  Sums sums(4 * labels);
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (std::size_t label = 0; label < labels; ++label) {
      if (!is_known(samples, outputs.rows[i], static_cast<int>(label))) continue;
      const bool present = belongs_to(samples, outputs.rows[i], static_cast<int>(label));
      const bool predicted = outputs.values[i * labels + label] > label_threshold;
      sums.add(units[i], 4 * label + (present ? 0 : 2) + (predicted ? 0 : 1));
    }
  }
  return mean_over_outputs(std::move(sums), 4, [metric](const double* sum) {
    return Counts{sum[0], sum[1], sum[2], sum[0] + sum[1] + sum[2] + sum[3]}.of(metric);
  });
}

WeightedMetric regression_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                                 const std::vector<int>& units) {
  enum Slot { count, error, shift, squared_shift, slots };
  const std::size_t targets = samples.classes.size();
  Sums sums(slots * targets);
  std::vector<std::optional<double>> first_value(targets);
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (std::size_t target = 0; target < targets; ++target) {
      const auto add = [&](Slot slot, double amount) { sums.add(units[i], slots * target + slot, amount); };
      const double truth = samples.targets[outputs.rows[i] * targets + target];
      if (std::isnan(truth)) continue;
      if (!first_value[target]) first_value[target] = truth;
      const double off = outputs.values[i * targets + target] - truth;
      add(count, 1);
      add(error, metric == "mae" ? std::abs(off) : off * off);
      if (metric != "r2") continue;
      // Around one of the values, the sums do not cancel when the mean is far larger than the spread.
      const double shifted = truth - first_value[target].value();
      add(shift, shifted);
      add(squared_shift, shifted * shifted);
    }
  }
  return mean_over_outputs(std::move(sums), slots, [metric](const double* sum) {
    if (metric != "r2") return metric == "mae" ? sum[error] / sum[count] : std::sqrt(sum[error] / sum[count]);
    const double spread = sum[squared_shift] - sum[shift] * sum[shift] / sum[count];
    return spread > 1e-12 * sum[squared_shift] ? 1 - sum[error] / spread : NAN;
  });
}

WeightedMetric overlap_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                              const std::vector<int>& units) {
  const std::string kind = metric.substr(0, metric.find('_'));
  const std::size_t width = values_per_sample(samples);
  Sums sums(2 * samples.classes.size());
  for (std::size_t number = 1; number < samples.classes.size(); ++number) {
    if (metric != kind && metric != kind + '_' + samples.classes[number]) continue;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const Overlap overlap = overlap_of(std::span(outputs.values).subspan(i * width, width), number);
      if (!overlap.dice) continue;
      sums.add(units[i], 2 * number, kind == "dice" ? *overlap.dice : *overlap.iou);
      sums.add(units[i], 2 * number + 1);
    }
  }
  return mean_over_outputs(std::move(sums), 2, [](const double* sum) { return sum[0] / sum[1]; });
}

}  // namespace

bool is_ranking_metric(const std::string& metric) {
  return metric.ends_with("auc") || metric.ends_with("average_precision");
}

WeightedMetric weighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                               const std::vector<int>& units) {
  if (metric == "loss") return mean_of(outputs.losses, units);
  if (samples.task == Task::segmentation) return overlap_metric(samples, outputs, metric, units);
  if (samples.task == Task::regression) return regression_metric(samples, outputs, metric, units);
  if (is_ranking_metric(metric)) return ranking_metric(samples, outputs, metric == "auc", units);
  return (samples.task == Task::multilabel ? multilabel_metric : classification_metric)(samples, outputs,
                                                                                        metric, units);
}

}  // namespace cleanfold
