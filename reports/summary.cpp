#include "reports/summary.hpp"

#include <algorithm>

namespace cleanfold::reports {
namespace {

Json fold_to_json(const FoldSummary& fold) {
  Json json = static_cast<const records::FoldResult&>(fold);
  for (const char* detail :
       {"format", "arm", "normalization", "class_weights", "end_state", "identity", "files"})
    json.erase(detail);
  if (fold.training) json.at("health").erase("layers");
  if (fold.amended) json["amended"] = settings::describe(*fold.amended);
  return json;
}

Json out_of_fold_to_json(const OutOfFold& value, const char* name) {
  Json json = {{name, value.value}};
  CLEANFOLD_WRITE_FIELDS(ci95)
  json.update({{"n", value.folds}, {"units", value.units}});
  return json;
}

Json arm_to_json(const ArmSummary& arm) {
  Json json = {{"metrics", Json::object()}, {"folds", Json::array()}};
  for (const MetricSummary& metric : arm.metrics) {
    Json& figures =
        json["metrics"][metric.name] = {{"mean", metric.mean}, {"std", metric.std}, {"n", metric.folds}};
    if (metric.undefined) figures["undefined"] = *metric.undefined;
  }
  for (const FoldSummary& fold : arm.folds) json["folds"].push_back(fold_to_json(fold));
  if (arm.test) json["test"] = *arm.test;
  if (arm.out_of_fold) json["out_of_fold"] = out_of_fold_to_json(*arm.out_of_fold, "value");
  if (const auto& empty = arm.empty_masks) {
    json["empty_masks"] = {{"missed", empty->missed},
                           {"spurious", empty->spurious},
                           {"absent", empty->absent},
                           {"all", empty->all}};
  }
  if (arm.final_model) json["final"] = fold_to_json(*arm.final_model);
  if (arm.final_test) json["final"]["test"] = *arm.final_test;
  return json;
}

Json delong_to_json(const DeLongSummary& value) {
  Json json;
  CLEANFOLD_WRITE_FIELDS(metric, auc_a, auc_b, z, p, samples, independent)
  return json;
}

Json comparison_to_json(const Comparison& value) {
  Json json;
  CLEANFOLD_WRITE_FIELDS(a, b, metric, difference, ci95, p, p_holm)
  json["n"] = value.paired_folds;
  CLEANFOLD_WRITE_FIELDS(folds, altered_folds)
  if (!value.undefined.empty()) json["undefined"] = value.undefined;
  if (value.different_data) json["different_data"] = true;
  if (value.out_of_fold) json["out_of_fold"] = out_of_fold_to_json(*value.out_of_fold, "difference");
  if (value.delong) json["delong"] = delong_to_json(*value.delong);
  return json;
}

Json variations_to_json(const std::vector<Variation>& variations, const std::vector<ArmSummary>& arms) {
  Json json = Json::object();
  for (const auto& [key, values] : variations) {
    for (std::size_t i = 0; i < arms.size(); ++i) json[key][arms[i].name] = values[i];
  }
  return json;
}

}  // namespace

std::vector<std::reference_wrapper<const FoldSummary>> ArmSummary::folds_with_final() const {
  std::vector<std::reference_wrapper<const FoldSummary>> all(folds.begin(), folds.end());
  if (final_model) all.emplace_back(*final_model);
  return all;
}

const MetricSummary* ArmSummary::find(const std::string& metric) const {
  const auto found = std::ranges::find(metrics, metric, &MetricSummary::name);
  return found == metrics.end() ? nullptr : &*found;
}

MetricSummary ArmSummary::figures_of(const std::string& metric) const {
  const MetricSummary* found = find(metric);
  return found == nullptr ? MetricSummary{metric} : *found;
}

void to_json(Json& json, const Summary& value) {
  json = {{"format", records::results_format}};
  CLEANFOLD_WRITE_FIELDS(primary_metric, task, graph, samples, groups, mixed_groups, classes, positive)
  if (!value.regions.empty())
    json.update({{"regions", value.regions}, {"distance_unit", value.distance_unit}});
  for (const ArmSummary& arm : value.arms) json["arms"][arm.name] = arm_to_json(arm);
  CLEANFOLD_WRITE_FIELDS(reference)
  json["comparisons"] = Json::array();
  for (const Comparison& comparison : value.comparisons)
    json["comparisons"].push_back(comparison_to_json(comparison));
  json["differences"] = {{"settings", variations_to_json(value.differences.settings, value.arms)},
                         {"environment", variations_to_json(value.differences.environment, value.arms)},
                         {"data", value.differences.data}};
  CLEANFOLD_WRITE_FIELDS(environment_changes, warnings, leaks, copies)
  if (value.resamples > 0) json["resamples"] = value.resamples;
}

}  // namespace cleanfold::reports
