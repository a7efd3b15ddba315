#include "reports/summary.hpp"

#include <algorithm>

#include "reports/audit_advice.hpp"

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

Json pooled_to_json(const PooledMetric& value) {
  Json json;
  CLEANFOLD_WRITE_FIELDS(ci95)
  json["value"] = value.value;
  return json;
}

Json breakdown_to_json(const Breakdown& breakdown) {
  Json json = Json::object();
  for (const Subgroup& subgroup : breakdown.subgroups) {
    Json& own = json[subgroup.level] = {
        {"n", subgroup.samples}, {"units", subgroup.units}, {"small", subgroup.is_small}};
    own.update(pooled_to_json(subgroup.metrics.front()));
    for (const PooledMetric& metric : std::span(subgroup.metrics).subspan(1))
      own[metric.name] = pooled_to_json(metric);
    if (subgroup.against_other_class)
      own["against_other_class"] = pooled_to_json(*subgroup.against_other_class);
  }
  return json;
}

Json audit_to_json(const Summary& summary) {
  Json json = Json::array();
  for (const Shortcut& shortcut : summary.audit.shortcuts) {
    json.push_back({{"kind", "shortcut"},
                    {"where", shortcut.attribute},
                    {"advice", advice_on(shortcut)},
                    {"auc", shortcut.auc}});
    for (std::size_t arm = 0; arm < shortcut.within.size(); ++arm)
      json.back()["within"][summary.arms[arm].name] = breakdown_to_json(shortcut.within[arm]);
  }
  for (const LabelError& error : summary.audit.label_errors) {
    json.push_back({{"kind", "label_error"},
                    {"where", error.id},
                    {"advice", advice_on(error)},
                    {"label", error.label},
                    {"suggested", error.suggested},
                    {"probability", error.probability}});
  }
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
  for (const PooledMetric& metric : arm.pooled) json["pooled"][metric.name] = pooled_to_json(metric);
  for (const Breakdown& breakdown : arm.breakdowns)
    json["subgroups"][breakdown.attribute] = breakdown_to_json(breakdown);
  for (const auto& [threshold, of_model, of_treating_all] : arm.decision_curve)
    json["decision_curve"].push_back(
        {{"threshold", threshold}, {"net_benefit", of_model}, {"treat_all", of_treating_all}});
  if (arm.has_bags) json["bags"] = true;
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

Json power_to_json(const Power& value) {
  Json json;
  CLEANFOLD_WRITE_FIELDS(smallest_gap, more_repeats, with_more_repeats, with_endless_repeats)
  return json;
}

Json equivalence_to_json(const Equivalence& value) {
  Json json;
  CLEANFOLD_WRITE_FIELDS(margin, a_better, equivalent, b_better)
  return json;
}

Json test_to_json(const TestComparison& test) {
  Json json = out_of_fold_to_json(test.difference, "difference");
  json.erase("n");
  json["p"] = test.p;
  if (test.delong) json["delong"] = delong_to_json(*test.delong);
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
  if (value.power) json["power"] = power_to_json(*value.power);
  if (value.equivalence) json["equivalence"] = equivalence_to_json(*value.equivalence);
  if (value.test) json["test"] = test_to_json(*value.test);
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
  for (const auto& [column, level, counts] : value.cohort) json["cohort"][column][level] = counts;
  json["audit"] = audit_to_json(value);
}

}  // namespace cleanfold::reports
