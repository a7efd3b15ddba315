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

Pooled pool(const tasks::Samples& samples, const std::vector<tasks::Outputs>& repeats,
            const std::string& metric, int resamples, std::int64_t seed) {
  Pooled pooled{bootstrap(samples, repeats, metric, resamples, seed)};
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

Resampled difference_of(const Pooled& a, const Pooled& b) {
  Resampled difference = a.resampled;
  difference.value -= b.resampled.value;
  std::ranges::transform(difference.draws, b.resampled.draws, difference.draws.begin(), std::minus());
  return difference;
}

// Twice the share of the resamples on the rarer side of 0. One is added to each side, so that it is never 0.
double bootstrap_p(const Resampled& difference) {
  if (!interval_of(difference)) return NAN;
  double below = 1, above = 1, all = 1;
  for (const double draw : difference.draws) {
    below += draw <= 0 ? 1 : 0;
    above += draw >= 0 ? 1 : 0;
    all += std::isnan(draw) ? 0 : 1;
  }
  return std::min(1.0, 2 * std::min(below, above) / all);
}

bool can_score(const tasks::Samples& samples, const std::string& metric) {
  return !is_group_metric(metric) || (!samples.groups.empty() && !folds::why_groups_are_unscorable(samples));
}

void add_pooled_metrics(ArmSummary& arm, const records::RunRecord& run, const FoldOutputs& outputs,
                        const Summary& summary) {
  const std::vector<tasks::Outputs> repeats = pool_by_repeat(outputs, outputs);
  for (const bool of_groups : {false, true}) {
    std::vector<std::string> names = folds::metric_names(run.samples);
    std::erase_if(names, [&](const std::string& name) { return is_group_metric(name) != of_groups; });
    if (names.empty() || !can_score(run.samples, names.front())) continue;
    const auto resampled =
        bootstrap_each(run.samples, repeats, names, summary.other_resamples, run.shared().seed);
    for (std::size_t i = 0; i < names.size(); ++i) {
      arm.pooled.push_back({names[i], resampled[i].value, interval_of(resampled[i])});
      if (names[i] == summary.primary_metric && arm.out_of_fold)
        arm.pooled.back().ci95 = arm.out_of_fold->ci95;
    }
  }
  if (tasks::has_threshold(run.samples) && run.samples.positive >= 0)
    arm.decision_curve = tasks::decision_curve(run.samples, repeats[fullest_repeat(repeats)], 20);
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
    append(repeats.back().thresholds, fold.thresholds);
    repeats.back().attention.insert(fold.attention.begin(), fold.attention.end());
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
  if (!can_score(samples, metric)) return;
  const int resamples = affordable_resamples(samples, run.splits.size(), metric);
  summary.resamples = resamples;
  constexpr std::size_t work_of_all_metrics = 40;  // as a multiple of the primary one's
  summary.other_resamples = std::min(
      1000, affordable_resamples(samples, run.splits.size() * outputs.size() * work_of_all_metrics, metric));

  // Cache the bootstrap. Unless folds are missing, one set of draws serves all comparisons of an arm.
  std::map<std::pair<std::size_t, Places>, Pooled> known;
  const auto pooled = [&](std::size_t arm, std::size_t partner) -> const Pooled& {
    const auto [entry, is_new] = known.try_emplace({arm, places_in_both(outputs[arm], outputs[partner])});
    if (is_new)
      entry->second =
          pool(samples, pool_by_repeat(outputs[arm], outputs[partner]), metric, resamples, run.shared().seed);
    return entry->second;
  };

  std::map<std::string, std::size_t> numbers;
  for (ArmSummary& arm : summary.arms) {
    const std::size_t number = numbers.size();
    numbers[arm.name] = number;
    if (outputs[number].empty()) continue;
    arm.out_of_fold = figures_of(pooled(number, number).resampled, outputs[number].size());
    add_pooled_metrics(arm, run, outputs[number], summary);
  }
  for (Comparison& comparison : summary.comparisons) {
    const std::size_t a = numbers.at(comparison.a);
    const std::size_t b = numbers.at(comparison.b);
    const std::size_t folds = places_in_both(outputs[a], outputs[b]).size();
    if (folds == 0) continue;
    comparison.out_of_fold = figures_of(difference_of(pooled(a, b), pooled(b, a)), folds);
    if (samples.positive >= 0) comparison.delong = delong_of(pooled(a, b), pooled(b, a), metric);
  }
}

std::optional<TestComparison> compare_on_test(const ComparedArm& a, const ComparedArm& b,
                                              const std::string& metric) {
  const std::optional<records::TestOutputs> of_a = records::read_test_outputs(*a.run, {a.arm});
  const std::optional<records::TestOutputs> of_b = records::read_test_outputs(*b.run, {b.arm});
  if (!of_a || !of_b || a.run->shared().data.test != b.run->shared().data.test) return std::nullopt;
  const tasks::Samples& samples = of_a->samples;
  const bool are_paired = samples.labels == of_b->samples.labels && samples.groups == of_b->samples.groups &&
                          samples.size() == of_b->samples.size() &&
                          (is_group_metric(metric) || of_a->outputs.rows == of_b->outputs.rows);
  const bool lacks_losses = metric.ends_with("loss") && of_a->outputs.losses.empty();
  if (!are_paired || lacks_losses || of_a->outputs.rows.empty() || !can_score(samples, metric))
    return std::nullopt;
  const auto pooled = [&](const tasks::Outputs& outputs) {
    return pool(samples, {outputs}, metric, affordable_resamples(samples, 1, metric), a.run->shared().seed);
  };
  const Pooled first = pooled(of_a->outputs);
  const Pooled second = pooled(of_b->outputs);
  const Resampled difference = difference_of(first, second);
  if (difference.units == 0) return std::nullopt;
  TestComparison test{figures_of(difference, 0), bootstrap_p(difference)};
  if (samples.positive >= 0) test.delong = delong_of(first, second, metric);
  return test;
}

}  // namespace cleanfold::reports
