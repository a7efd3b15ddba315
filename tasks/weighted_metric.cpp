#include "tasks/weighted_metric.hpp"

#include <algorithm>
#include <cmath>

#include "tasks/ranking.hpp"

namespace cleanfold::tasks {
namespace {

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
    const int true_positives = weight * static_cast<int>(step.positive);
    at.true_positives += true_positives;
    at.false_positives += weight - true_positives;
    if (!step.ends_tie) continue;
    area +=
        auc ? (at.false_positives - above.false_positives) * (at.true_positives + above.true_positives) / 2
            : (at.true_positives - above.true_positives) * at.true_positives /
                  std::max(at.true_positives + at.false_positives, 1.0);
    above = at;
  }
  if (at.true_positives == 0 || at.false_positives == 0) return NAN;
  return area / at.true_positives / (auc ? at.false_positives : 1);
}

}  // namespace

WeightedMetric weighted_mean(const std::vector<double>& values, const std::vector<int>& units) {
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

WeightedMetric ranking_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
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
  return [classes = std::move(classes), auc = metric == "auc"](const std::vector<int>& weights) {
    MeanWhereDefined mean;
    for (const std::vector<Step>& steps : classes) mean.add(score_ranking(steps, weights, auc));
    return mean.value();
  };
}

bool is_ranking_metric(const std::string& metric) {
  return metric.ends_with("auc") || metric.ends_with("average_precision");
}

}  // namespace cleanfold::tasks
