#include "reports/out_of_fold.hpp"

#include <algorithm>
#include <cmath>

#include "base/lookup.hpp"
#include "folds/units.hpp"
#include "reports/statistics/bootstrap.hpp"
#include "reports/statistics/delong.hpp"

namespace cleanfold::reports {
namespace {

using Places = std::vector<FoldOutputs::key_type>;

Places places_in_both(const FoldOutputs& a, const FoldOutputs& b) {
  Places places;
  for (const auto& entry : a) {
    if (b.contains(entry.first)) places.push_back(entry.first);
  }
  return places;
}

OutOfFold figures_of(const Resampled& resampled, std::size_t folds) {
  return {resampled.value, interval_of(resampled), folds, resampled.units};
}

// The inputs to the statistical tests, from one arm's pooled folds.
struct Pooled {
  Resampled resampled;
  std::vector<tasks::Ranked> ranking;  // for two classes: the samples or groups of fullest_repeat()
  bool independent = true;             // no two ranked samples share a group or are copies
};

Pooled pool(const records::RunRecord& run, const std::vector<tasks::Outputs>& repeats,
            const std::string& metric, int resamples) {
  const tasks::Samples& samples = run.samples;
  Pooled pooled{bootstrap(samples, repeats, metric, resamples, run.shared().seed)};
  if (samples.positive < 0) return pooled;
  const tasks::Outputs& outputs = repeats[fullest_repeat(repeats)];
  if (is_group_metric(metric)) {
    const folds::Grouped groups = folds::by_group(samples, outputs);
    pooled.ranking = tasks::rank_for(groups.samples, groups.outputs, samples.positive);
  } else {
    pooled.ranking = tasks::rank_for(samples, outputs, samples.positive);
    pooled.independent =
        std::ranges::max(folds::units_of(samples, outputs.rows)) + 1 == std::ssize(outputs.rows);
  }
  return pooled;
}

DeLongSummary delong_of(const Pooled& a, const Pooled& b, const std::string& metric) {
  const DeLong test = delong_test(a.ranking, b.ranking);
  return {is_group_metric(metric) ? "group_auc" : "auc",
          test.auc_a,
          test.auc_b,
          test.z,
          test.p,
          a.ranking.size(),
          a.independent};
}

}  // namespace

FoldOutputs read_fold_outputs(const records::RunRecord& run, const ArmSummary& arm) {
  FoldOutputs outputs;
  for (const FoldSummary& fold : arm.folds) {
    if (fold.is_done() && exists_now(run.files_of(fold.key).predictions))
      outputs[{fold.key.repeat, fold.key.fold}] = records::read_outputs(run, fold.key);
  }
  return outputs;
}

std::vector<tasks::Outputs> pool_by_repeat(const FoldOutputs& folds, const FoldOutputs& also_in) {
  std::vector<tasks::Outputs> repeats;
  int repeat = -1;
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (const auto& place : places_in_both(folds, also_in)) {
    if (std::exchange(repeat, place.first) != place.first) repeats.emplace_back();
    const tasks::Outputs& fold = folds.at(place);
    append(repeats.back().rows, fold.rows);
    append(repeats.back().values, fold.values);
    append(repeats.back().losses, fold.losses);
    append(repeats.back().log_odds, fold.log_odds);
  }
  // If some fold was stored without log-odds, all folds must be ranked by probability.
  for (tasks::Outputs& pooled : repeats) {
    if (pooled.log_odds.size() != pooled.values.size()) pooled.log_odds.clear();
  }
  return repeats;
}

std::size_t fullest_repeat(const std::vector<tasks::Outputs>& repeats) {
  return std::ranges::max_element(repeats, {}, [](const tasks::Outputs& r) { return r.rows.size(); }) -
         repeats.begin();
}

void add_out_of_fold(Summary& summary, const records::RunRecord& run,
                     const std::vector<FoldOutputs>& outputs) {
  const tasks::Samples& samples = run.samples;
  const std::string metric = summary.primary_metric;
  if (is_group_metric(metric) && (samples.groups.empty() || folds::why_groups_are_unscorable(samples)))
    return;
  const int resamples = affordable_resamples(samples, run.splits.size(), metric);
  summary.resamples = resamples;

  // Cache the bootstrap. Unless folds are missing, one set of draws serves all comparisons of an arm.
  std::map<std::pair<std::size_t, Places>, Pooled> known;
  const auto pooled = [&](std::size_t arm, std::size_t partner) -> const Pooled& {
    const auto [entry, is_new] = known.try_emplace({arm, places_in_both(outputs[arm], outputs[partner])});
    if (is_new) entry->second = pool(run, pool_by_repeat(outputs[arm], outputs[partner]), metric, resamples);
    return entry->second;
  };

  std::map<std::string, std::size_t> numbers;
  for (ArmSummary& arm : summary.arms) {
    const std::size_t number = numbers.size();
    numbers[arm.name] = number;
    if (!outputs[number].empty())
      arm.out_of_fold = figures_of(pooled(number, number).resampled, outputs[number].size());
  }
  for (Comparison& comparison : summary.comparisons) {
    const std::size_t a = numbers.at(comparison.a);
    const std::size_t b = numbers.at(comparison.b);
    const std::size_t folds = places_in_both(outputs[a], outputs[b]).size();
    if (folds == 0) continue;
    Resampled difference = pooled(a, b).resampled;
    const Resampled& other = pooled(b, a).resampled;
    difference.value -= other.value;
    std::ranges::transform(difference.draws, other.draws, difference.draws.begin(), std::minus());
    comparison.out_of_fold = figures_of(difference, folds);
    if (samples.positive >= 0) comparison.delong = delong_of(pooled(a, b), pooled(b, a), metric);
  }
}

}  // namespace cleanfold::reports
