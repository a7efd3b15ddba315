#include "reports/remarks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "folds/mixed_groups.hpp"
#include "reports/comparison.hpp"
#include "reports/summary_tables.hpp"
#include "settings/schema.hpp"

namespace cleanfold {
namespace {

// Below this, a percentile interval covers the truth clearly less often than it says.
constexpr int few_units = 20;

// Without its step and figures, so that folds with the same trouble share a line.
std::string describe_incident(const Json& incident) {
  std::string text = incident.at("kind");
  if (const Json& where = incident.at("where"); where.is_string() && text != "divergence") {
    text += (where.get<std::string>().starts_with("after ") ? " " : " in ") + where.get<std::string>();
    if (incident.at("operator").is_string()) text += " (" + incident.at("operator").get<std::string>() + ")";
  }
  if (incident.contains("injected")) text += ", injected on purpose";
  return fmt::format("{}. {}{}", text, incident.at("advice").get<std::string>(),
                     incident.contains("saved")
                         ? " The step is saved for `cleanfold replay` in the fold's incidents/."
                         : "");
}

std::vector<std::string> remarks_on(const Json& fold, const std::string& metric) {
  std::vector<std::string> remarks;
  if (fold.value("failure", "numeric") != "numeric") remarks.push_back(fold.at("error"));
  if (fold.contains("amended")) {
    remarks.push_back(
        fmt::format("amended ({})", fmt::join(fold.at("amended").get<std::vector<std::string>>(), "; ")));
  }
  if (fold.contains("undefined") && fold.at("undefined").contains(metric)) {
    remarks.push_back(
        fmt::format("{} is undefined: {}", metric, fold.at("undefined").at(metric).get<std::string>()));
  }
  if (fold.contains("tuned")) {
    const Json& tuned = fold.at("tuned");
    const Json& candidates = tuned.at("candidates");
    const auto best =
        std::ranges::find(candidates, tuned.at("chosen"), [](const Json& c) { return c.at("settings"); });
    const bool tied =
        best != candidates.end() &&
        std::ranges::count(candidates, best->at("value"), [](const Json& c) { return c.at("value"); }) > 1;
    remarks.push_back(fmt::format("tuned to {}, by the validation {}{}", describe_choice(tuned.at("chosen")),
                                  tuned.at("metric").get<std::string>(),
                                  tied ? ", as the first of equals" : ""));
  }
  const Json& health = fold.at("health");
  if (!health.contains("steps")) return remarks;
  for (const Json& incident : health.at("incidents")) {
    const std::string text = describe_incident(incident);
    if (incident.at("kind") != "scaler_overflow" && std::ranges::count(remarks, text) == 0)
      remarks.push_back(text);
  }
  for (const Json& recovery : health.at("recoveries"))
    remarks.push_back("recovered: " + recovery.get<std::string>());
  for (const Json& flag : health.at("flags")) remarks.push_back(flag.at("message"));
  return remarks;
}

// The same remark about several folds is made once.
void add_remarks(const std::string& name, const Json& arm, const std::string& metric,
                 std::vector<std::string>& remarks) {
  std::vector<std::string> order;
  std::map<std::string, std::vector<std::string>> folds_of;
  std::int64_t overflows = 0;
  for (const Json& fold : arm.at("folds")) {
    for (const std::string& remark : remarks_on(fold, metric)) {
      if (!folds_of.contains(remark)) order.push_back(remark);
      folds_of[remark].push_back(fold_name(fold));
    }
    if (fold.at("status") == "done") overflows += fold.at("health").at("skipped_steps").get<std::int64_t>();
  }
  for (const std::string& remark : order)
    remarks.push_back(fmt::format("{} {}: {}", name, list_some(folds_of[remark]), remark));
  if (overflows > 0) {
    remarks.push_back(fmt::format("{}: {} skipped by the loss scaler (scaler_overflow)", name,
                                  count_of(overflows, "step")));
  }
  if (const Json reasons = arm.value("/test/undefined"_json_pointer, Json::object());
      reasons.contains(metric)) {
    remarks.push_back(fmt::format("{}: {} is undefined on data.test: {}", name, metric,
                                  reasons.at(metric).get<std::string>()));
  }
  const auto seen = arm.value("/test/trained_on"_json_pointer, std::vector<std::string>());
  if (!seen.empty()) {
    remarks.push_back(
        fmt::format("{}: its scores on data.test are not independent, as the folds trained on {} of its "
                    "samples or their groups: {}",
                    name, seen.size(), list_some(seen)));
  }
}

void add_copies(const Json& summary, std::vector<std::string>& remarks) {
  std::vector<std::string> sets;
  std::size_t samples = 0;
  for (const Json& ids : summary.at("copies")) {
    sets.push_back('[' + list_some(ids.get<std::vector<std::string>>(), 3) + ']');
    samples += ids.size();
  }
  if (sets.empty()) return;
  remarks.push_back(
      fmt::format("{} samples look like copies of {}{}: {}", samples, count_of(sets.size(), "image"),
                  summary.at("leaks").empty() ? ", and each set stays in one fold" : "", list_some(sets, 2)));
}

void add_delong_notes(const Json& summary, std::vector<std::string>& notes) {
  bool tested = false;
  bool independent = true;
  for (const Json& comparison : summary.at("comparisons")) {
    if (!comparison.contains("delong")) continue;
    tested = true;
    independent = independent && comparison.at("delong").at("independent").get<bool>();
  }
  if (!tested) return;
  const bool repeated = summary.at("arms").front().at("folds").back().at("repeat") != 0;
  notes.push_back(fmt::format(
      "DeLong's test{} assumes independent samples and two fixed networks{}.",
      repeated ? ", on one repeat," : "",
      summary.at("comparisons").size() > 1 ? ", and is not corrected for the number of pairs" : ""));
  if (independent) return;
  const bool by_group = std::ranges::any_of(summary.at("arms"), [](const Json& arm) {
    return arm.value("/metrics/group_auc/n"_json_pointer, 0) > 0;
  });
  notes.push_back(fmt::format(
      "Warning: {} are not independent, so DeLong's p is likely too small here. Go by the intervals{}.",
      summary.at("groups").is_null() ? "copies of an image" : "samples of one group",
      by_group ? ", or test the groups with `cleanfold compare --metric group_auc`" : ""));
}

}  // namespace

std::vector<std::string> run_remarks(const Json& summary) {
  std::vector<std::string> remarks = summary.at("differences").at("data");
  for (const Json& warning : summary.value("warnings", Json::array()))
    remarks.push_back("Warning: " + warning.get<std::string>());
  add_copies(summary, remarks);
  for (const auto& [name, arm] : summary.at("arms").items())
    add_remarks(name, arm, summary.at("primary_metric"), remarks);
  for (const Json& change : summary.at("environment_changes"))
    remarks.push_back("The environment changed since the run began: " + change.get<std::string>());
  return remarks;
}

std::vector<std::string> statistics_notes(const Json& summary) {
  std::vector<std::string> notes;
  if (const Json& positive = summary.at("positive"); positive.is_string())
    notes.push_back(fmt::format("The positive class is \"{}\".", positive.get<std::string>()));
  if (summary.at("graph").get<bool>())
    notes.emplace_back("Training sees the features and edges of held-out nodes, never their labels.");
  if (const Json& groups = summary.at("groups"); groups.is_number()) {
    note_mixed_groups(
        {.names = summary.value("mixed_groups", std::vector<std::string>()), .all_groups = groups}, notes);
  }
  if (const Json& reference = summary.at("reference"); reference.is_string()) {
    notes.push_back(
        fmt::format("Each arm is compared with the reference arm, {}; metrics.reference or `cleanfold "
                    "compare --reference` chooses another.",
                    reference.get<std::string>()));
  }
  int units = 0;
  for (const Json& arm : summary.at("arms"))
    units = std::max(units, arm.value("/out_of_fold/units"_json_pointer, 0));
  if (units == 0) return notes;
  notes.push_back(fmt::format(
      "Out-of-fold intervals come from {} resamples of the {}{}, and leave out the chance in training.{}",
      summary.at("resamples").dump(), count_of(units, summary.at("groups").is_null() ? "sample" : "group"),
      summary.at("copies").empty() ? "" : " (copies count as one)",
      units < few_units ? " With so few they are too narrow." : ""));
  if (const std::string metric = summary.at("primary_metric");
      metric.ends_with("auc") || metric.ends_with("precision"))
    notes.emplace_back(
        "Pooling ranks the outputs of different networks together, so it can score below the folds' mean.");
  add_delong_notes(summary, notes);
  return notes;
}

std::string describe_leaks(const Json& summary) {
  const std::vector<std::string> leaks = summary.at("leaks");
  return leaks.empty() ? "" : fmt::format("{}.", fmt::join(leaks, "; "));
}

std::vector<std::string> conclusions(const Json& summary) {
  std::vector<std::string> sentences;
  for (const Json& comparison : summary.at("comparisons")) {
    if (comparison.at("n") > 0) sentences.push_back(describe_comparison(comparison));
  }
  if (const std::string leaks = describe_leaks(summary); !leaks.empty())
    sentences.push_back(fmt::format("{} {}", leak_verdict, leaks));
  return sentences;
}

std::vector<std::string> all_notes(const Json& summary) {
  std::vector<std::string> notes;
  for (const auto& part : {statistics_notes(summary), run_remarks(summary), conclusions(summary)})
    notes.insert(notes.end(), part.begin(), part.end());
  return notes;
}

std::string describe_choice(const Json& settings) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : settings.items()) parts.push_back(key + " = " + toml_value(value));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace cleanfold
