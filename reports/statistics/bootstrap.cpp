#include "reports/statistics/bootstrap.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "folds/units.hpp"

namespace cleanfold::reports {

Resampled bootstrap(const tasks::Samples& samples, const std::vector<tasks::Outputs>& repeats,
                    const std::string& metric, int resamples, std::int64_t seed) {
  const std::vector<int> unit_of = folds::units_of(samples, folds::first_rows(samples.size()));
  std::unordered_map<std::string, int> numbers;
  std::vector<tasks::WeightedMetric> metrics;
  const auto add = [&](const tasks::Samples& scored, const tasks::Outputs& outputs,
                       const std::string& plain_metric) {
    std::vector<int> units;
    for (const int row : outputs.rows) {
      const std::string name = is_group_metric(metric) ? scored.ids[row] : std::to_string(unit_of[row]);
      units.push_back(numbers.try_emplace(name, numbers.size()).first->second);
    }
    metrics.push_back(tasks::weighted_metric(scored, outputs, plain_metric, units));
  };
  for (const tasks::Outputs& outputs : repeats) {
    if (is_group_metric(metric)) {
      const folds::Grouped groups = folds::by_group(samples, outputs);
      add(groups.samples, groups.outputs, metric.substr(metric.find('_') + 1));
    } else {
      add(samples, outputs, metric);
    }
  }
  const auto mean_under = [&](const std::vector<int>& weights) {
    double sum = 0;
    for (const tasks::WeightedMetric& of_repeat : metrics) sum += of_repeat(weights);
    return sum / static_cast<double>(metrics.size());
  };

  const std::size_t units = numbers.size();
  Resampled result{mean_under(std::vector(units, 1)), std::vector<double>(resamples),
                   static_cast<int>(units)};
  parallel_for(resamples, [&](std::size_t resample) {
    Random random(Seeds{seed}.of("bootstrap", static_cast<std::int64_t>(resample)));
    std::vector<int> weights(units);
    // Not Random::below, whose two divisions would take most of the time.
    for (std::size_t draw = 0; draw < units; ++draw) ++weights[(random.next() >> 32) * units >> 32];
    result.draws[resample] = mean_under(weights);
  });
  return result;
}

int affordable_resamples(const tasks::Samples& samples, std::size_t repeats, const std::string& metric) {
  constexpr std::size_t budget = 100'000'000;
  const bool one_pass =
      metric.ends_with("loss") ||
      (!samples.labels.empty() && (samples.classes.size() == 2 || !tasks::is_ranking_metric(metric)));
  const std::size_t work = samples.size() * repeats * (one_pass ? 1 : samples.classes.size());
  return static_cast<int>(std::clamp<std::size_t>(budget / work / 100 * 100, 200, 2000));
}

std::optional<records::Interval> percentile_interval(std::vector<double> draws) {
  const std::size_t all = draws.size();
  std::erase_if(draws, [](double draw) { return !std::isfinite(draw); });
  if (2 * draws.size() <= all) return std::nullopt;
  std::ranges::sort(draws);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(draws.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(draws[below], draws[std::min(below + 1, draws.size() - 1)], place - std::floor(place));
  };
  return std::array{quantile(0.025), quantile(0.975)};
}

std::optional<records::Interval> interval_of(const Resampled& resampled) {
  if (resampled.units < 2 || !std::isfinite(resampled.value)) return std::nullopt;
  return percentile_interval(resampled.draws);
}

}  // namespace cleanfold::reports
