#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "tasks/cells.hpp"

namespace cleanfold::tasks {
namespace {

// The range of each target, for scaling errors so that targets in different units have equal weight.
std::vector<double> ranges_of(const Samples& samples) {
  const std::size_t width = samples.classes.size();
  std::vector<double> ranges(width, 1);
  for (std::size_t target = 0; target < width; ++target) {
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (std::size_t i = target; i < samples.targets.size(); i += width) {
      lowest = std::fmin(lowest, samples.targets[i]);
      highest = std::fmax(highest, samples.targets[i]);
    }
    if (highest > lowest) ranges[target] = highest - lowest;
  }
  return ranges;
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
      // Shifting by the first value avoids cancellation when the mean is far larger than the spread.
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

// One or more numeric targets for each sample.
class Regression final : public Task {
 public:
  Regression()
      : Task({.name = "regression",
              .target = Target::numbers,
              .metrics = {"loss", "mae", "rmse", "r2"},
              .plots = {PredictionPlot::residuals},
              .stratified_by = "decile of the target",
              .loss = "the mean squared error"}) {}

  std::optional<std::pair<std::string, std::string>> spread_of(const Samples& samples,
                                                               const std::vector<int>& rows) const override {
    const std::string heading = samples.classes.front() + ": median (range)";
    std::vector<double> values = samples.known_targets(rows, 0);
    if (values.empty()) return {{heading, "not known"}};
    std::ranges::sort(values);
    const double median = (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
    return {{heading, fmt::format("{} ({} to {})", format_score(median), format_score(values.front()),
                                  format_score(values.back()))}};
  }

  std::string describe(const Samples& samples) const override {
    return "regression of " + list_some(samples.classes);
  }

  Texts tally(const Samples& samples, const std::vector<int>& rows) const override {
    Texts texts;
    for (std::size_t target = 0; target < samples.classes.size(); ++target) {
      const std::vector<double> values = samples.known_targets(rows, target);
      texts.push_back(fmt::format(
          "mean {}: {:.4g}", samples.classes[target],
          std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size())));
    }
    return texts;
  }

  Strata strata(const Samples& samples, const std::vector<int>& rows) const override {
    // Stratify by the decile of each target. Equal values share a decile, so row order does not matter.
    constexpr int bins = 10;
    Strata strata(rows.size());
    for (int target = 0; target < std::ssize(samples.classes); ++target) {
      std::vector<double> sorted = samples.known_targets(rows, target);
      std::ranges::sort(sorted);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const double value = samples.targets_of(rows[i])[target];
        if (std::isnan(value)) continue;
        const auto rank = std::ranges::lower_bound(sorted, value) - sorted.begin();
        strata[i].push_back(target * bins + static_cast<int>(rank * bins / std::ssize(sorted)));
      }
    }
    return strata;
  }

  std::string default_metric(std::size_t) const override { return "rmse"; }

  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override {
    return regression_metrics(as_estimates(samples, outputs));
  }

  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override {
    return regression_metric(samples, outputs, metric, units);
  }

  std::optional<double> loss_of(const Samples& samples, int row,
                                std::span<const double> values) const override {
    double sum = 0;
    double known = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double target = samples.targets_of(row)[i];
      if (std::isnan(target)) continue;
      ++known;
      sum += (values[i] - target) * (values[i] - target);
    }
    return sum / known;
  }

  std::optional<Flag> check_learning(const Samples&, const LearningCurve& curve, const Outputs&,
                                     const std::vector<Metric>& metrics) const override {
    if (curve.is_flat() && value_of(metrics, "r2") <= 0)
      return learnt_nothing("it does no better than the targets' mean");
    return std::nullopt;
  }

  Texts columns(const Samples& samples) const override {
    if (samples.classes.size() == 1) return {"label", "prediction"};
    Texts texts;
    add_columns(texts, "label_", samples.classes);
    add_columns(texts, "prediction_", samples.classes);
    return texts;
  }

  Texts cells(const Samples& samples, const SampleOutput& output, bool labelled) const override {
    Texts texts;
    add_targets(texts, samples.targets_of(output.row), labelled);
    add_numbers(texts, output.values);
    return texts;
  }

  std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const override {
    const std::size_t width = samples.classes.size();
    const std::vector<double> ranges = ranges_of(samples);
    std::vector<Mistake> found;
    for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
      const auto targets = samples.targets_of(outputs.rows[i]);
      const auto values = std::span(outputs.values).subspan(i * width, width);
      const auto [target, error] = largest_error(targets, [&](std::size_t column) {
        return std::abs(values[column] - targets[column]) / ranges[column];
      });
      found.push_back({outputs.rows[i], error,
                       samples.classes[target] + " = " + format_score(targets[target]),
                       format_score(values[target])});
    }
    return found;
  }
};

}  // namespace

const Task& regression_task() {
  static const Regression task;
  return task;
}

}  // namespace cleanfold::tasks
