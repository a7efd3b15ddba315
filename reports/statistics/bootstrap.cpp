#include "reports/statistics/bootstrap.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/parallel.hpp"
#include "base/random.hpp"
#include "folds/units.hpp"

namespace cleanfold::reports {

std::vector<Resampled> bootstrap_each(const tasks::Samples& samples,
                                      const std::vector<tasks::Outputs>& repeats,
                                      const std::vector<std::string>& metrics, int resamples,
                                      std::int64_t seed) {
  if (metrics.empty()) return {};
  const bool of_groups = is_group_metric(metrics.front());
  const std::vector<int> unit_of = folds::units_of(samples, folds::first_rows(samples.size()));
  std::unordered_map<std::string, int> numbers;
  std::vector<std::vector<tasks::WeightedMetric>> weighted(metrics.size());  // by metric and repeat
  const auto add = [&](const tasks::Samples& scored, const tasks::Outputs& outputs) {
    std::vector<int> units;
    for (const int row : outputs.rows) {
      const std::string name = of_groups ? scored.ids[row] : std::to_string(unit_of[row]);
      units.push_back(numbers.try_emplace(name, numbers.size()).first->second);
    }
    for (std::size_t i = 0; i < metrics.size(); ++i)
      weighted[i].push_back(tasks::weighted_metric(scored, outputs, tasks::without_group(metrics[i]), units));
  };
  for (const tasks::Outputs& outputs : repeats) {
    if (of_groups) {
      const folds::Grouped groups = folds::by_group(samples, outputs);
      add(groups.samples, groups.outputs);
    } else {
      add(samples, outputs);
    }
  }
  const auto mean_under = [&](std::size_t metric, const std::vector<int>& weights) {
    double sum = 0;
    for (const tasks::WeightedMetric& of_repeat : weighted[metric]) sum += of_repeat(weights);
    return sum / static_cast<double>(repeats.size());
  };

  const std::size_t units = numbers.size();
  std::vector<Resampled> results;
  for (std::size_t i = 0; i < metrics.size(); ++i)
    results.push_back(
        {mean_under(i, std::vector(units, 1)), std::vector<double>(resamples), static_cast<int>(units)});
  parallel_for(resamples, [&](std::size_t resample) {
    Random random(Seeds{seed}.of("bootstrap", static_cast<std::int64_t>(resample)));
    std::vector<int> weights(units);
    // Not Random::below, whose two divisions would take most of the time.
    for (std::size_t draw = 0; draw < units; ++draw) ++weights[(random.next() >> 32) * units >> 32];
    for (std::size_t i = 0; i < metrics.size(); ++i) results[i].draws[resample] = mean_under(i, weights);
  });
  return results;
}

Resampled bootstrap(const tasks::Samples& samples, const std::vector<tasks::Outputs>& repeats,
                    const std::string& metric, int resamples, std::int64_t seed) {
  return bootstrap_each(samples, repeats, {metric}, resamples, seed).front();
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
