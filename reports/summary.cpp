#include "reports/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "reports/comparison.hpp"
#include "reports/moments.hpp"
#include "reports/predictions.hpp"

namespace cleanfold {
namespace {

Json fold_entry(const RunRecord& run, const FoldKey& key) {
  const FoldFiles files = run.files_of(key);
  Json entry = read_json_if_present(files.result).value_or(Json());
  if (entry.is_null())
    entry = fold_result(key, read_attempts(files), {{"status", "pending"}, {"health", nullptr}});
  for (const char* detail : {"format", "arm", "normalization", "class_weights", "end_state"})
    entry.erase(detail);
  if (entry.at("health").is_object()) entry.at("health").erase("layers");
  if (const auto amended = run.amendments.find(key); amended != run.amendments.end()) {
    entry["amended"] = recipe_differences(run.find_arm(key.arm)->recipe, amended->second);
  }
  return entry;
}

Json finite_or_null(double value) {
  return std::isfinite(value) ? Json(value) : Json();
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

}  // namespace

Json summarize(const RunRecord& run) {
  const Samples& samples = run.samples;
  Json summary = {{"format", run_format},
                  {"primary_metric", run.shared().metrics.primary},
                  {"classes", samples.classes},
                  {"positive", samples.positive < 0 ? Json() : Json(samples.classes[samples.positive])}};
  Json& arms = summary["arms"];
  for (const ArmRecord& arm : run.arms)
    arms[arm.name] = {{"metrics", Json::object()}, {"folds", Json::array()}};
  for (const FoldKey& key : run.keys()) arms[key.arm]["folds"].push_back(fold_entry(run, key));
  for (Json& arm : arms) {
    flag_odd_folds(arm["folds"]);
    arm["metrics"] = arm_metrics(arm["folds"]);
  }
  summary["comparisons"] = compare_arms(summary);
  summary["environment_changes"] = read_json_if_present(run.folder / "environment.json")
                                       .value_or(Json::object())
                                       .value("changes", Json::array());
  return summary;
}

Json write_summary(const RunRecord& run) {
  Json summary = summarize(run);
  for (const ArmRecord& arm : run.arms) {
    fs::create_directories(run.folder / arm.name);
    write_atomically(run.folder / arm.name / "predictions.csv", predictions_csv(run, arm.name));
  }
  write_atomically(run.folder / "summary.json", json_document(summary));
  return summary;
}

Lease lease_run(const fs::path& folder) {
  return Lease::acquire(folder / ".lease", 60);
}

}  // namespace cleanfold
