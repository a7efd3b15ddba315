#include "reports/table.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "reports/comparison.hpp"

namespace cleanfold {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string number(const Json& value) {
  return value.is_number() ? fmt::format("{:.3f}", value.get<double>()) : "undefined";
}

std::string marks(const Json& fold) {
  const Json& health = fold.at("health");
  std::string text = health.is_null() ? "pending" : health.at("verdict").get<std::string>();
  if (health.is_object() && health.value("recovered", false)) text += ", recovered";
  return fold.contains("amended") ? text + ", amended" : text;
}

std::string mean_cell(const Json& arm, const std::string& metric) {
  if (!arm.at("metrics").contains(metric)) return "-";
  const Json& figures = arm.at("metrics").at(metric);
  std::string text = number(figures.at("mean"));
  if (figures.at("std").is_number()) text += " ± " + number(figures.at("std"));
  const std::size_t count = figures.at("n");
  const std::size_t folds = arm.at("folds").size();
  return count == folds || count == 0 ? text : fmt::format("{} ({} of {} folds)", text, count, folds);
}

Rows fold_rows(const Json& summary) {
  const std::string metric = summary.at("primary_metric");
  const Json& folds = summary.at("arms").front().at("folds");
  const bool repeated = folds.back().at("repeat") != 0;
  Rows rows = {{metric}};
  for (const Json& fold : folds) {
    rows.push_back(
        {(repeated ? "repeat " + fold.at("repeat").dump() + ' ' : "") + "fold " + fold.at("fold").dump()});
  }
  rows.push_back({"mean ± sd"});
  for (const auto& [name, arm] : summary.at("arms").items()) {
    auto row = rows.begin();
    row++->push_back(name);
    for (const Json& fold : arm.at("folds")) {
      row++->push_back(fold.at("status") == "done"
                           ? number(fold.at("metrics").at(metric)) + "  " + marks(fold)
                           : marks(fold));
    }
    row->push_back(mean_cell(arm, metric));
  }
  return rows;
}

void add_other_metrics(const Json& summary, Rows& rows) {
  const auto scored =
      std::ranges::find_if(summary.at("arms"), [](const Json& arm) { return !arm.at("metrics").empty(); });
  if (scored == summary.at("arms").end()) return;
  rows.emplace_back();
  for (const auto& [metric, figures] : scored->at("metrics").items()) {
    if (metric == summary.at("primary_metric").get<std::string>()) continue;
    auto& row = rows.emplace_back(1, metric);
    for (const Json& arm : summary.at("arms")) row.push_back(mean_cell(arm, metric));
  }
}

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
std::string remarks(const Json& summary) {
  std::string text;
  for (const auto& [name, arm] : summary.at("arms").items()) {
    std::vector<std::string> order;
    std::map<std::string, std::vector<std::string>> folds_of;
    std::int64_t overflows = 0;
    for (const Json& fold : arm.at("folds")) {
      for (const std::string& remark : remarks_on(fold, summary.at("primary_metric"))) {
        if (!folds_of.contains(remark)) order.push_back(remark);
        folds_of[remark].push_back(
            FoldKey{name, fold.at("repeat"), fold.at("fold")}.name().substr(name.size() + 1));
      }
      if (fold.at("status") == "done") overflows += fold.at("health").at("skipped_steps").get<std::int64_t>();
    }
    for (const std::string& remark : order)
      text += fmt::format("{} {}: {}\n", name, list_some(folds_of[remark]), remark);
    if (overflows > 0)
      text += fmt::format("{}: {} skipped by the loss scaler (scaler_overflow)\n", name,
                          count_of(overflows, "step"));
  }
  for (const Json& change : summary.at("environment_changes")) {
    text += fmt::format("The environment changed since the run began: {}\n", change.get<std::string>());
  }
  return text;
}

}  // namespace

std::string summary_table(const Json& summary) {
  Rows rows = fold_rows(summary);
  add_other_metrics(summary, rows);
  std::string text = align_columns(rows);
  std::string notes = remarks(summary);
  if (const Json& positive = summary.at("positive"); positive.is_string()) {
    notes.insert(0, fmt::format("The positive class is \"{}\".\n", positive.get<std::string>()));
  }
  for (const Json& comparison : summary.at("comparisons")) {
    if (comparison.at("n") > 0) notes += describe_comparison(comparison) + '\n';
  }
  return notes.empty() ? text : text + '\n' + notes;
}

std::string describe_result(const Json& fold, const std::string& metric) {
  return fmt::format("{} {}, {}", metric, number(fold.at("metrics").value(metric, Json())), marks(fold));
}

std::string describe_progress(const Progress& progress) {
  if (progress.phase != "training") return progress.phase;
  std::string text = fmt::format("epoch {}/{}", progress.epoch, progress.epochs);
  if (std::isfinite(progress.seconds_left))
    text += fmt::format(", {} left", format_seconds(progress.seconds_left));
  if (std::isfinite(progress.loss)) text += fmt::format(", loss {:.3f}", progress.loss);
  return text;
}

}  // namespace cleanfold
