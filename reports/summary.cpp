#include "reports/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "folds/mixed_groups.hpp"
#include "folds/units.hpp"
#include "records/identity.hpp"
#include "reports/comparison.hpp"
#include "reports/differences.hpp"
#include "reports/numbers.hpp"
#include "reports/statistics/moments.hpp"

namespace cleanfold {
namespace {

Json fold_entry(const RunRecord& run, const FoldKey& key) {
  const FoldFiles files = run.files_of(key);
  Json entry = read_json_if_present(files.result).value_or(Json());
  if (entry.is_null())
    entry = fold_result(key, read_attempts(files), {{"status", "pending"}, {"health", nullptr}});
  for (const char* detail :
       {"format", "arm", "normalization", "class_weights", "end_state", "identity", "files"})
    entry.erase(detail);
  if (entry.at("health").is_object()) entry.at("health").erase("layers");
  if (const auto amended = run.amendments.find(key); amended != run.amendments.end()) {
    entry["amended"] = recipe_differences(run.find_arm(key.arm)->recipe, amended->second);
  }
  return entry;
}

Json arm_metrics(const Json& folds) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<double>> values;
  std::map<std::string, Json> reasons;
  for (const Json& fold : folds) {
    for (const auto& [name, value] : fold.at("metrics").items()) {
      if (values.try_emplace(name).second) names.push_back(name);
      if (value.is_number()) values[name].push_back(value);
      if (value.is_null()) reasons[name] = fold.at("undefined").value(name, "");
    }
  }
  Json metrics = Json::object();
  for (const std::string& name : names) {
    const auto [mean, variance] = moments_of(values[name]);
    metrics[name] = {{"mean", finite_or_null(mean)},
                     {"std", finite_or_null(std::sqrt(variance))},
                     {"n", values[name].size()}};
    if (reasons.contains(name)) metrics[name]["undefined"] = reasons[name];
  }
  return metrics;
}

// Folds share most of their training data, so their figures should be of one order of magnitude.
void flag_odd_folds(Json& folds) {
  struct Figure {
    const char* name;
    double (*of)(const Json& health);
    double floor;  // differences below it mean nothing
  };
  constexpr std::array<Figure, 3> figures = {{
      {"mean gradient norm",
       [](const Json& h) { return number_or_nan(h.value("/gradient_norm/mean"_json_pointer, Json())); },
       1e-3},
      {"mean training loss",
       [](const Json& h) { return number_or_nan(h.value("/loss/mean"_json_pointer, Json())); }, 1e-2},
      {"share of skipped steps",
       [](const Json& h) { return h.value("skipped_steps", 0.0) / h.value("steps", 1.0); }, 0.025},
  }};
  for (const Figure& figure : figures) {
    std::vector<std::pair<double, Json*>> done;
    for (Json& fold : folds) {
      const double value = fold.at("status") == "done" ? figure.of(fold.at("health")) : NAN;
      if (std::isfinite(value)) done.emplace_back(value, &fold.at("health"));
    }
    if (done.size() < 3) continue;
    std::ranges::sort(done, {}, &std::pair<double, Json*>::first);
    const double median = done[done.size() / 2].first;
    for (const auto& [value, health] : done) {
      const double ratio = std::max(value, figure.floor) / std::max(median, figure.floor);
      if (ratio > 0.1 && ratio < 10) continue;
      (*health)["verdict"] = "warning";
      (*health)["flags"].push_back(
          {{"kind", "unlike_siblings"},
           {"message",
            fmt::format("its {} is {:.3g}, against a median of {:.3g} over the arm's folds; look for extreme "
                        "samples in its training part",
                        figure.name, value, median)}});
    }
  }
}

Json arm_entry(const ComparedArm& compared, const std::vector<Split>& splits) {
  Json folds = Json::array();
  for (int repeat = 0; repeat < std::ssize(splits); ++repeat) {
    for (int fold = 0, count = fold_count(splits[repeat]); fold < count; ++fold)
      folds.push_back(fold_entry(*compared.run, {compared.arm, repeat, fold}));
  }
  flag_odd_folds(folds);
  Json entry = {{"metrics", arm_metrics(folds)}, {"folds", std::move(folds)}};
  if (const auto test = read_json_if_present(compared.run->folder / compared.arm / "test.json"))
    entry["test"] = *test;
  return entry;
}

// A list of sentences in each run's environment.json.
Json recorded(const std::vector<ComparedArm>& compared_arms, const char* key) {
  Json changes = Json::array();
  const bool one_run = compared_arms.front().run == compared_arms.back().run;
  std::set<const RunRecord*> seen;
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

void warn_of_mixed_rules(Json& summary) {
  std::vector<std::string> older;
  std::size_t done = 0;
  for (const auto& [arm, entry] : summary.at("arms").items()) {
    for (const Json& fold : entry.at("folds")) {
      if (fold.at("status") != "done") continue;
      ++done;
      if (fold.value("scoring_rules", 1) < scoring_rules)
        older.push_back(FoldKey{arm, fold.at("repeat"), fold.at("fold")}.name());
    }
  }
  if (older.empty() || older.size() == done) return;
  summary["warnings"].push_back(fmt::format(
      "the folds were scored under two sets of rules: {} of {} by an earlier cleanfold ({}), which could "
      "give wrong scores, as with stale statistics in BatchNorm or extreme pixels. Train those again with "
      "--restart before you report the scores",
      older.size(), done, list_some(older, 5)));
}

const RunRecord& longest_run(const std::vector<ComparedArm>& compared_arms) {
  return *std::ranges::max(compared_arms, {}, [](const ComparedArm& compared) {
            return compared.run->splits.size();
          }).run;
}

Json copies_by_id(const Samples& samples) {
  Json sets = Json::array();
  for (const std::vector<int>& rows : sets_in(samples.first_copy)) {
    Json& ids = sets.emplace_back();
    for (const int row : rows) ids.push_back(samples.ids[row]);
  }
  return sets;
}

}  // namespace

Json summarize_folds(const std::vector<ComparedArm>& compared_arms, const std::string& metric) {
  const RunRecord& run = longest_run(compared_arms);
  const Samples& samples = run.samples;
  const std::vector<std::string> groups = number_groups(samples).names;
  Json summary = {
      {"format", results_format},
      {"primary_metric", metric},
      {"task", run.shared().data.task},
      {"graph", std::ranges::any_of(compared_arms,
                                    [](const ComparedArm& e) { return e.recipe().settings.is_graph(); })},
      {"samples", samples.size()},
      {"groups", groups.empty() ? Json() : Json(groups.size())},
      {"mixed_groups", find_mixed_groups(samples).names},
      {"classes", samples.classes},
      {"positive", samples.positive < 0 ? Json() : Json(samples.classes[samples.positive])}};
  for (const ComparedArm& compared : compared_arms)
    summary["arms"][compared.name] = arm_entry(compared, run.splits);
  summary["reference"] = reference_arm(summary, compared_arms);
  summary["comparisons"] = compare_arms(summary);
  for (Json& comparison : summary["comparisons"]) {
    const auto side = [&](const char* key) {
      return *std::ranges::find(compared_arms, comparison.at(key).get<std::string>(), &ComparedArm::name);
    };
    if (content_differs(side("a"), side("b"))) comparison["different_data"] = true;
  }
  summary["differences"] = differences_between(compared_arms, summary.at("reference"));
  summary["environment_changes"] = recorded(compared_arms, "changes");
  summary["warnings"] = recorded(compared_arms, "warnings");
  summary["leaks"] = recorded(compared_arms, "leaks");
  summary["copies"] = copies_by_id(samples);
  warn_of_mixed_rules(summary);
  return summary;
}

Results gather_results(const std::vector<ComparedArm>& compared_arms, const std::string& metric) {
  std::set<const RunRecord*> checked;
  for (const ComparedArm& compared : compared_arms) {
    if (checked.insert(compared.run).second) check_results(*compared.run, compared.run->keys());
  }
  Results results{summarize_folds(compared_arms, metric)};
  for (const ComparedArm& compared : compared_arms)
    results.outputs.push_back(
        read_fold_outputs(compared, results.summary.at("arms").at(compared.name).at("folds")));
  add_out_of_fold(results.summary, longest_run(compared_arms), results.outputs);
  return results;
}

Results gather_results(const RunRecord& run) {
  return gather_results(compared_arms_of(run), run.shared().metrics.primary);
}

}  // namespace cleanfold
