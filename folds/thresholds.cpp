#include "folds/thresholds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "folds/scoring.hpp"
#include "folds/units.hpp"
#include "tasks/fit.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::folds {
namespace {

using Kind = settings::ThresholdRule::Kind;

std::vector<int> thresholded_labels(const tasks::Samples& samples) {
  return samples.task->has_several_labels ? first_rows(samples.classes.size())
                                          : std::vector{samples.positive};
}

// The probability that training leads to for a sample that the network knows nothing about.
double prevalence_of(const tasks::Samples& samples, const settings::Settings::Train& train,
                     const ThresholdEvidence& evidence, int label) {
  const double present =
      train.balances_samples() ? 0.5 : tasks::constant_prediction(samples, evidence.train_rows)[label];
  if (present == 0 || present >= 1) return tasks::default_threshold;
  const double share = std::lerp(present, 0.5, train.label_smoothing);
  const double positives = share * evidence.class_weights[label];
  const double negatives =
      (1 - share) * (samples.task->has_several_labels ? 1 : evidence.class_weights[1 - label]);
  return positives / (positives + negatives);
}

std::optional<double> meet(const settings::ThresholdRule& rule, const std::vector<tasks::Ranked>& ranking) {
  std::vector<tasks::Threshold> cuts = tasks::thresholds_of(ranking);
  if (cuts.empty() || cuts.back().true_positives == 0 || cuts.back().false_positives == 0)
    return std::nullopt;
  const tasks::Threshold all = cuts.back();
  cuts.insert(cuts.begin(), {0, 0});
  const auto sensitivity = [&](const tasks::Threshold& cut) {
    return cut.true_positives / all.true_positives;
  };
  const auto specificity = [&](const tasks::Threshold& cut) {
    return (all.false_positives - cut.false_positives) / all.false_positives;
  };
  // Of the cuts that reach the rate, the one with the best other rate; of equals, the one with the most to
  // spare.
  const tasks::Threshold best = std::ranges::max(cuts, {}, [&](const tasks::Threshold& cut) {
    if (rule.kind == Kind::youden)
      return std::pair(cut.true_positives * all.false_positives - cut.false_positives * all.true_positives,
                       0.0);
    const double reached = rule.kind == Kind::sensitivity ? sensitivity(cut) : specificity(cut);
    const double other = rule.kind == Kind::sensitivity ? specificity(cut) : sensitivity(cut);
    return std::pair(reached >= rule.value ? other : -1, reached);
  });
  const auto passed = static_cast<std::size_t>(best.true_positives + best.false_positives);
  const double above = passed == 0 ? 1 : ranking[passed - 1].score;
  const double below = passed == ranking.size() ? 0 : ranking[passed].score;
  return std::max(std::midpoint(below, above), std::nextafter(below, above));
}

}  // namespace

std::vector<double> choose_thresholds(const tasks::Samples& samples, const settings::Settings& settings,
                                      const ThresholdEvidence& evidence) {
  const settings::ThresholdRule& rule = settings.metrics.threshold;
  if (rule.is_default()) return {};
  Grouped scored =
      rule.on_groups ? by_group(samples, evidence.validation) : Grouped{samples, evidence.validation};
  scored.outputs.log_odds.clear();  // thresholds are probabilities
  std::vector<double> thresholds;
  for (const int label : thresholded_labels(samples)) {
    const std::optional<double> chosen =
        rule.kind == Kind::fixed  ? rule.value
        : rule.needs_validation() ? meet(rule, tasks::rank_for(scored.samples, scored.outputs, label))
                                  : std::optional<double>();
    thresholds.push_back(chosen ? *chosen : prevalence_of(samples, settings.train, evidence, label));
  }
  return thresholds;
}

std::vector<double> mean_thresholds(const std::vector<std::vector<double>>& of_folds) {
  std::vector<double> means = of_folds.front();
  // Summed as offsets, so that equal thresholds keep their value exactly.
  for (const std::vector<double>& own : of_folds) {
    for (std::size_t i = 0; i < means.size(); ++i)
      means[i] += (own.at(i) - of_folds.front()[i]) / static_cast<double>(of_folds.size());
  }
  return means;
}

void warn_of_few_cases(const tasks::Samples& samples, const FoldRows& rows, Problems& problems) {
  constexpr int fewest = 5;
  if (!tasks::has_threshold(samples)) return;
  for (const int label : thresholded_labels(samples)) {
    std::array<int, 2> counts{};
    for (const int row : rows.validation) {
      if (tasks::is_known(samples, row, label)) ++counts.at(tasks::belongs_to(samples, row, label) ? 1 : 0);
    }
    if (std::ranges::min(counts) >= fewest) continue;
    problems.warn(fmt::format(
        "metrics.threshold: a validation split has fewer than {} positives or negatives{}, so its threshold "
        "is "
        "largely chance, and with none it is the prevalence; raise folds.validation_fraction, or use "
        "\"prevalence\"",
        fewest, samples.task->has_several_labels ? " of some label" : ""));
    return;
  }
}

}  // namespace cleanfold::folds
