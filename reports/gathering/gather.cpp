#include "reports/gathering/gather.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "folds/mixed_groups.hpp"
#include "folds/units.hpp"
#include "records/identity.hpp"
#include "reports/audit/audit.hpp"
#include "reports/comparison.hpp"
#include "reports/differences.hpp"
#include "reports/statistics/moments.hpp"

namespace cleanfold::reports {
namespace {

FoldSummary summarize_fold(const records::RunRecord& run, const records::FoldKey& key) {
  const records::FoldFiles files = run.files_of(key);
  FoldSummary fold{records::read_result(files)};
  fold.key = key;
  if (fold.status == records::FoldStatus::pending) fold.set_attempts(key, records::read_attempts(files));
  fold.health.layers = nullptr;  // large, and not part of a summary
  if (const auto amended = run.amendments.find(key); amended != run.amendments.end())
    fold.amended = records::recipe_differences(run.find_arm(key.arm)->recipe, amended->second);
  return fold;
}

std::vector<MetricSummary> summarize_metrics(const std::vector<FoldSummary>& folds) {
  std::vector<MetricSummary> metrics;
  std::map<std::string, std::vector<double>> values;
  std::map<std::string, std::optional<std::string>> reasons;
  for (const FoldSummary& fold : folds) {
    for (const auto& [name, value, reason] : fold.metrics) {
      if (values.try_emplace(name).second) metrics.push_back({name});
      if (value) values[name].push_back(*value);
      if (!value) reasons[name] = reason;
    }
  }
  for (MetricSummary& metric : metrics) {
    const auto [mean, variance] = moments_of(values[metric.name]);
    metric = {metric.name, mean, std::sqrt(variance), values[metric.name].size(), reasons[metric.name]};
  }
  return metrics;
}

// Folds share most of their training data, so their figures should be of one order of magnitude.
void flag_odd_folds(std::vector<FoldSummary>& folds) {
  struct Figure {
    const char* name;
    double (*of)(const records::HealthReport& health);
    double floor;  // differences below this value are ignored
  };
  constexpr std::array<Figure, 3> figures = {{
      {"mean gradient norm",
       [](const records::HealthReport& h) { return h.gradient_norm.value_or(records::SeriesReport()).mean; },
       1e-3},
      {"mean training loss",
       [](const records::HealthReport& h) { return h.loss.value_or(records::SeriesReport()).mean; }, 1e-2},
      {"share of skipped steps",
       [](const records::HealthReport& h) {
         return static_cast<double>(h.skipped_steps) / static_cast<double>(h.steps);
       },
       0.025},
  }};
  for (const Figure& figure : figures) {
    std::vector<std::pair<double, records::HealthReport*>> done;
    for (FoldSummary& fold : folds) {
      const double value = fold.is_done() ? figure.of(fold.health) : NAN;
      if (std::isfinite(value)) done.emplace_back(value, &fold.health);
    }
    if (done.size() < 3) continue;
    std::ranges::sort(done, {}, &std::pair<double, records::HealthReport*>::first);
    const double median = done[done.size() / 2].first;
    for (const auto& [value, health] : done) {
      const double ratio = std::max(value, figure.floor) / std::max(median, figure.floor);
      if (ratio > 0.1 && ratio < 10) continue;
      health->verdict = records::Verdict::warning;
      health->flags.push_back(
          {"unlike_siblings",
           fmt::format("its {} is {:.3g}, against a median of {:.3g} over the arm's folds; look for extreme "
                       "samples in its training part",
                       figure.name, value, median)});
    }
  }
}

// A fold from before a metric existed still has the predictions that it is computed from.
void add_if_missing(const records::RunRecord& run, const std::string& metric, FoldSummary& fold) {
  if (!fold.is_done() || tasks::find_metric(fold.metrics, metric) != nullptr || run.samples.task->has_masks)
    return;
  const std::vector<tasks::Metric> all = folds::score(run.samples, records::read_outputs(run, fold.key));
  if (const tasks::Metric* found = tasks::find_metric(all, metric)) fold.metrics.push_back(*found);
}

ArmSummary summarize_arm(const ComparedArm& compared, const std::vector<folds::Split>& splits,
                         const std::string& metric) {
  ArmSummary arm{.name = compared.name, .test = records::read_test_scores(*compared.run, {compared.arm})};
  for (int repeat = 0; repeat < std::ssize(splits); ++repeat) {
    for (int fold = 0, count = folds::fold_count(splits[repeat]); fold < count; ++fold)
      arm.folds.push_back(summarize_fold(*compared.run, {compared.arm, repeat, fold}));
  }
  for (FoldSummary& fold : arm.folds) add_if_missing(*compared.run, metric, fold);
  flag_odd_folds(arm.folds);
  arm.has_bags = compared.recipe().settings.data.bags;
  if (tasks::has_threshold(compared.run->samples)) arm.threshold = compared.run->shared().metrics.threshold;
  arm.metrics = summarize_metrics(arm.folds);
  if (compared.run->shared().folds.final) {
    arm.final_model = summarize_fold(*compared.run, records::FoldKey::final_of(compared.arm));
    arm.final_test = records::read_test_scores(*compared.run, {compared.arm, /*final=*/true});
  }
  return arm;
}

// Collects the list of sentences under `key` from each run's environment.json.
std::vector<std::string> recorded(const std::vector<ComparedArm>& compared_arms, const char* key) {
  std::vector<std::string> changes;
  const bool one_run = compared_arms.front().run == compared_arms.back().run;
  std::set<const records::RunRecord*> seen;
  for (const ComparedArm& compared : compared_arms) {
    if (!seen.insert(compared.run).second) continue;
    const Json file =
        read_json_if_present(compared.run->folder / "environment.json").value_or(Json::object());
    for (const std::string& change : file.value(key, std::vector<std::string>()))
      changes.push_back(one_run ? change
                                : fmt::format("in {}, {}", display_path(compared.run->folder), change));
  }
  return changes;
}

void warn_of_mixed_rules(Summary& summary) {
  std::vector<std::string> older;
  std::size_t done = 0;
  for (const ArmSummary& arm : summary.arms) {
    for (const FoldSummary& fold : arm.folds) {
      if (!fold.is_done()) continue;
      ++done;
      if (fold.training && fold.training->scoring_rules.value_or(1) < records::scoring_rules)
        older.push_back(records::FoldKey{arm.name, fold.key.repeat, fold.key.fold}.name());
    }
  }
  if (older.empty() || older.size() == done) return;
  summary.warnings.push_back(fmt::format(
      "the folds were scored under two sets of rules: {} of {} by an earlier cleanfold ({}), which could "
      "give wrong scores, as with stale statistics in BatchNorm or extreme pixels. Train those again with "
      "--restart before you report the scores",
      older.size(), done, list_some(older, 5)));
}

const records::RunRecord& longest_run(const std::vector<ComparedArm>& compared_arms) {
  return *std::ranges::max(compared_arms, {}, [](const ComparedArm& compared) {
            return compared.run->splits.size();
          }).run;
}

std::vector<std::vector<std::string>> copies_by_id(const tasks::Samples& samples) {
  std::vector<std::vector<std::string>> sets;
  for (const std::vector<int>& rows : folds::sets_in(samples.first_copy)) {
    std::vector<std::string>& ids = sets.emplace_back();
    for (const int row : rows) ids.push_back(samples.ids[row]);
  }
  return sets;
}

std::string distance_unit_of(const std::vector<std::vector<double>>& spacings) {
  if (spacings.empty()) return "";  // the run is from before distances were measured
  const auto without = std::ranges::count(spacings, 0U, &std::vector<double>::size);
  return without == 0                      ? "mm"
         : without == std::ssize(spacings) ? "pixels"
                                           : "mm, or pixels where a file has no spacing";
}

void add_mask_facts(const records::RunRecord& run, Results& results) {
  Summary& summary = results.summary;
  for (const tasks::Region& region : tasks::scored_regions(run.samples))
    summary.regions.push_back(region.name);
  summary.distance_unit = distance_unit_of(run.arms.front().recipe.spacings);
  for (std::size_t arm = 0; arm < summary.arms.size(); ++arm) {
    tasks::EmptyMasks& empty = summary.arms[arm].empty_masks.emplace();
    for (const auto& [place, outputs] : results.outputs[arm]) {
      for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
        for (std::size_t region = 0; region < summary.regions.size(); ++region)
          empty.add(tasks::counts_of(run.samples, outputs, i, region));
      }
    }
  }
}

}  // namespace

Summary summarize_folds(const std::vector<ComparedArm>& compared_arms, const std::string& metric) {
  const records::RunRecord& run = longest_run(compared_arms);
  const tasks::Samples& samples = run.samples;
  Summary summary{.primary_metric = metric,
                  .task = samples.task->name,
                  .graph = std::ranges::any_of(
                      compared_arms, [](const ComparedArm& arm) { return arm.recipe().settings.is_graph(); }),
                  .samples = samples.size(),
                  .mixed_groups = folds::find_mixed_groups(samples).names,
                  .classes = samples.classes,
                  .environment_changes = recorded(compared_arms, "changes"),
                  .warnings = recorded(compared_arms, "warnings"),
                  .leaks = recorded(compared_arms, "leaks"),
                  .copies = copies_by_id(samples),
                  .group_rules = samples.group_rules};
  // The margin is in the units of the run's own primary metric.
  if (metric == run.shared().metrics.primary) summary.margin = run.shared().metrics.margin;
  if (!samples.groups.empty()) summary.groups = folds::number_groups(samples).names.size();
  if (samples.positive >= 0) summary.positive = samples.classes[samples.positive];
  for (const ComparedArm& compared : compared_arms)
    summary.arms.push_back(summarize_arm(compared, run.splits, metric));
  if (!tasks::is_group_metric(metric) && !summary.has_only_bags() &&
      std::ranges::any_of(summary.arms, &ArmSummary::has_bags)) {
    throw InputError(fmt::format(
        "{0} is of bags in some arms and of samples in others; compare them by group_{0}", metric));
  }
  summary.reference = reference_arm(summary, compared_arms);
  summary.comparisons = compare_arms(summary);
  const auto named = [&](const std::string& name) {
    return *std::ranges::find(compared_arms, name, &ComparedArm::name);
  };
  for (Comparison& comparison : summary.comparisons)
    comparison.different_data = content_differs(named(comparison.a), named(comparison.b));
  summary.differences = differences_between(compared_arms, summary.reference);
  warn_of_mixed_rules(summary);
  return summary;
}

Results gather_results(const std::vector<ComparedArm>& compared_arms, const std::string& metric) {
  std::set<const records::RunRecord*> checked;
  for (const ComparedArm& compared : compared_arms) {
    if (checked.insert(compared.run).second)
      records::check_results(*compared.run, compared.run->keys_with_finals());
  }
  Results results{summarize_folds(compared_arms, metric)};
  for (std::size_t i = 0; i < compared_arms.size(); ++i)
    results.outputs.push_back(read_fold_outputs(*compared_arms[i].run, results.summary.arms[i]));
  if (longest_run(compared_arms).samples.task->has_masks) add_mask_facts(longest_run(compared_arms), results);
  add_out_of_fold(results.summary, longest_run(compared_arms), results.outputs);
  for (Comparison& pair : results.summary.comparisons) {
    pair.test = compare_on_test(*std::ranges::find(compared_arms, pair.a, &ComparedArm::name),
                                *std::ranges::find(compared_arms, pair.b, &ComparedArm::name), metric);
  }
  add_subgroups_and_audit(results.summary, longest_run(compared_arms), results.outputs);
  return results;
}

Results gather_results(const records::RunRecord& run) {
  return gather_results(compared_arms_of(run), run.shared().metrics.primary);
}

}  // namespace cleanfold::reports
