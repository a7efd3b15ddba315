#include "tasks/calibration.hpp"

#include <algorithm>
#include <array>

#include "tasks/ranking.hpp"
#include "tasks/task.hpp"

namespace cleanfold::tasks {
namespace {

constexpr int most_iterations = 200;
// Newton's method doubles the correct digits in each step, so the error after such a step is far smaller.
constexpr double last_step = 1e-5;

struct Observation {
  int unit;
  double log_odds, truth;
  double weight = 1;
};
using Observations = std::vector<Observation>;

Observations observations_of(const Samples& samples, const Outputs& outputs, const std::vector<int>& units) {
  constexpr double most = 700;  // so that exp() stays finite
  Observations all;
  for (std::size_t i = 0; i < units.size(); ++i) {
    const std::size_t own = 2 * i + samples.positive;
    const double log_odds = outputs.log_odds.empty()
                                ? std::log(outputs.values[own]) - std::log(outputs.values[own ^ 1])
                                : outputs.log_odds[own];
    all.push_back({units[i], std::clamp(log_odds, -most, most),
                   samples.labels[outputs.rows[i]] == samples.positive ? 1.0 : 0.0});
  }
  return all;
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

double fit_slope(const Observations& drawn) {
  std::array lowest{HUGE_VAL, HUGE_VAL}, highest{-HUGE_VAL, -HUGE_VAL};  // of the negatives and the positives
  for (const Observation& one : drawn) {
    const auto side = static_cast<std::size_t>(one.truth);
    lowest[side] = std::min(lowest[side], one.log_odds);
    highest[side] = std::max(highest[side], one.log_odds);
  }
  if (lowest[1] >= highest[0] || lowest[0] >= highest[1]) return NAN;
  double intercept = 0;
  double slope = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    double residual = 0, residual_x = 0, variance = 0, variance_x = 0, variance_xx = 0;
    for (const auto& [unit, x, truth, weight] : drawn) {
      const double p = sigmoid(intercept + slope * x);
      residual += weight * (truth - p);
      residual_x += weight * (truth - p) * x;
      variance += weight * p * (1 - p);
      variance_x += weight * p * (1 - p) * x;
      variance_xx += weight * p * (1 - p) * x * x;
    }
    const double step =
        (variance * residual_x - variance_x * residual) / (variance * variance_xx - variance_x * variance_x);
    slope += step;
    intercept += (residual - variance_x * step) / variance;
    if (!std::isfinite(slope) ||
        (iteration > 0 && std::abs(step) < last_step * std::max(0.01, std::abs(slope))))
      return slope;
  }
  return NAN;
}

double fit_intercept(const Observations& drawn) {
  if (std::ranges::count(drawn, 1.0, &Observation::truth) == 0 ||
      std::ranges::count(drawn, 0.0, &Observation::truth) == 0)
    return NAN;
  double intercept = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    // Each probability is split into 0 or 1 and a tail, as rounding would lose the tails of sure predictions.
    double whole = 0, tails = 0, variance = 0;
    for (const auto& [unit, x, truth, weight] : drawn) {
      const bool is_high = intercept + x > 0;
      const double tail = sigmoid(-std::abs(intercept + x));
      whole += weight * (is_high ? truth - 1 : truth);
      tails += weight * (is_high ? tail : -tail);
      variance += weight * tail * (1 - tail);
    }
    // A longer step can overshoot where nearly all probabilities are 0 or 1.
    const double step = std::clamp((whole + tails) / variance, -1.0, 1.0);
    intercept += step;
    if (!(std::abs(step) >= last_step)) return intercept;
  }
  return NAN;
}

WeightedMetric fitted_by(double (*fit)(const Observations&), Observations all) {
  return [fit, all = std::move(all)](const std::vector<int>& weights) {
    Observations drawn;
    drawn.reserve(all.size());
    for (const Observation& one : all) {
      if (weights[one.unit] > 0) drawn.emplace_back(one).weight = weights[one.unit];
    }
    return fit(drawn);
  };
}

}  // namespace

WeightedMetric brier_score(const Samples& samples, const Outputs& outputs, const std::vector<int>& units) {
  const int width = static_cast<int>(samples.classes.size());
  Sums sums(2 * samples.classes.size());
  std::vector<double> errors(units.size());
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (int label = 0; label < width; ++label) {
      if (!is_known(samples, outputs.rows[i], label)) continue;
      const double off =
          outputs.values[i * width + label] - (belongs_to(samples, outputs.rows[i], label) ? 1 : 0);
      if (samples.task->has_several_labels) {
        sums.add(units[i], 2UL * label, off * off);
        sums.add(units[i], 2UL * label + 1);
      } else if (samples.positive < 0 || label == samples.positive) {
        errors[i] += off * off;
      }
    }
  }
  if (!samples.task->has_several_labels) return weighted_mean(errors, units);
  return mean_over_outputs(std::move(sums), 2, [](const double* sum) { return sum[0] / sum[1]; });
}

WeightedMetric calibration_slope(const Samples& samples, const Outputs& outputs,
                                 const std::vector<int>& units) {
  return fitted_by(fit_slope, observations_of(samples, outputs, units));
}

WeightedMetric calibration_intercept(const Samples& samples, const Outputs& outputs,
                                     const std::vector<int>& units) {
  return fitted_by(fit_intercept, observations_of(samples, outputs, units));
}

std::vector<NetBenefit> decision_curve(const Samples& samples, const Outputs& outputs, int steps) {
  const auto count = static_cast<double>(outputs.rows.size());
  std::vector<NetBenefit> curve;
  for (int step = 1; step < steps && count > 0; ++step) {
    NetBenefit& point = curve.emplace_back(NetBenefit{static_cast<double>(step) / steps, 0, 0});
    const double harm = point.threshold / (1 - point.threshold);
    for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
      const double gain = (samples.labels[outputs.rows[i]] == samples.positive ? 1 : -harm) / count;
      point.of_treating_all += gain;
      if (outputs.values[2 * i + samples.positive] >= point.threshold) point.of_model += gain;
    }
  }
  return curve;
}

}  // namespace cleanfold::tasks
