#include "reports/summary_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "records/fold_files.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "settings/schema.hpp"

namespace cleanfold {
namespace {

using Row = std::vector<std::string>;

Row arms_header(const Json& summary, const std::string& corner) {
  Row header = {corner};
  for (const auto& entry : summary.at("arms").items()) header.push_back(entry.key());
  return header;
}

ResultTable unless_bare(ResultTable table) {
  if (table.rows.size() < 2) table.rows.clear();
  return table;
}

std::string unless_all(std::size_t count, std::size_t folds) {
  return count == folds || count == 0 ? "" : fmt::format(" ({} of {} folds)", count, folds);
}

std::string pair_name(const Json& comparison) {
  return comparison.at("a").get<std::string>() + " minus " + comparison.at("b").get<std::string>();
}

// The names under `pointer` in any arm, the primary metric first.
Row metrics_in(const Json& summary, const Json::json_pointer& pointer) {
  Row names;
  for (const Json& arm : summary.at("arms")) {
    if (!arm.contains(pointer)) continue;
    for (const auto& entry : arm.at(pointer).items()) {
      if (std::ranges::count(names, entry.key()) == 0) names.push_back(entry.key());
    }
  }
  const std::string primary = summary.at("primary_metric");
  std::ranges::stable_partition(names, [&](const std::string& name) { return name == primary; });
  return names;
}

std::string delong_cell(const Json& test) {
  if (test.at("p").is_null()) return "undefined";
  return fmt::format("z = {:.2f}, p = {}", test.at("z").get<double>(), format_p(test.at("p")));
}

}  // namespace

ResultTable fit_to_page(ResultTable table) {
  if (table.rows.empty() || table.rows.front().size() <= 1 + few_arms) return table;
  std::vector<Row> turned(table.rows.front().size());
  for (Row& row : table.rows) {
    for (std::size_t i = 0; i < turned.size(); ++i) turned[i].push_back(std::move(row[i]));
  }
  table.rows = std::move(turned);
  return table;
}

std::string fold_marks(const Json& fold) {
  const Json& health = fold.at("health");
  std::string text = health.is_null() ? "pending" : health.at("verdict").get<std::string>();
  if (health.is_object() && health.value("recovered", false)) text += ", recovered";
  return fold.contains("amended") ? text + ", amended" : text;
}

std::string fold_name(const Json& fold) {
  return FoldKey{"", fold.at("repeat"), fold.at("fold")}.name().substr(1);
}

std::string mean_and_deviation(const Json& arm, const std::string& metric) {
  if (!arm.at("metrics").contains(metric)) return "-";
  const Json& figures = arm.at("metrics").at(metric);
  const double mean = number_or_nan(figures.at("mean"));
  std::string text = format_score(mean);
  if (figures.at("std").is_number()) text += " ± " + format_score(figures.at("std"), mean);
  return text + unless_all(figures.at("n"), arm.at("folds").size());
}

ResultTable folds_table(const Json& summary) {
  const std::string metric = summary.at("primary_metric");
  const Json& folds = summary.at("arms").front().at("folds");
  const bool repeated = folds.back().at("repeat") != 0;
  std::vector<Row> rows = {arms_header(summary, metric)};
  for (const Json& fold : folds)
    rows.push_back({(repeated && fold.at("repeat") == 0 ? "repeat 0 " : "") + fold_name(fold)});
  rows.push_back({"mean ± sd"});
  for (const Json& arm : summary.at("arms")) {
    auto row = rows.begin() + 1;
    for (const Json& fold : arm.at("folds")) {
      const double value = number_or_nan(fold.at("metrics").value(metric, Json()));
      row++->push_back((fold.at("status") == "done" ? format_score(value) + "  " : "") + fold_marks(fold));
    }
    row->push_back(mean_and_deviation(arm, metric));
  }
  return {fmt::format("The held-out {} and the numeric health of each fold.", metric), rows};
}

ResultTable metrics_table(const Json& summary) {
  std::vector<Row> rows = {arms_header(summary, "metric")};
  for (const std::string& metric : metrics_in(summary, "/metrics"_json_pointer)) {
    Row& row = rows.emplace_back(1, metric);
    for (const Json& arm : summary.at("arms")) row.push_back(mean_and_deviation(arm, metric));
  }
  return unless_bare({fmt::format("Held-out scores: mean ± standard deviation over {} folds.",
                                  summary.at("arms").front().at("folds").size()),
                      rows});
}

ResultTable paired_table(const Json& summary) {
  const bool holm = summary.at("comparisons").size() > 1;
  std::vector<Row> rows = {{summary.at("primary_metric"), "difference", "95% interval", "folds", "p"}};
  if (holm) rows[0].emplace_back("p after Holm");
  for (const Json& comparison : summary.at("comparisons")) {
    if (comparison.at("n") == 0) continue;
    const Estimate estimate = format_estimate(comparison.at("difference"), comparison.at("ci95"), true);
    rows.push_back({pair_name(comparison), estimate.value, estimate.interval,
                    comparison.at("n").dump() + " of " + comparison.at("folds").dump(),
                    format_p(comparison.at("p"))});
    if (holm) rows.back().push_back(format_p(comparison.at("p_holm")));
  }
  return unless_bare(
      {"Differences between arms, paired by fold: Nadeau and Bengio's corrected t-test.", rows});
}

ResultTable out_of_fold_table(const Json& summary) {
  const std::size_t folds = summary.at("arms").front().at("folds").size();
  std::vector<Row> rows = {{"out of fold", summary.at("primary_metric"), "95% interval"}};
  const auto add = [&](const std::string& name, const Json& figures, bool is_difference) {
    const Estimate estimate = format_estimate(figures.at(is_difference ? "difference" : "value"),
                                              figures.at("ci95"), is_difference);
    rows.push_back({name, estimate.value + unless_all(figures.at("n"), folds), estimate.interval});
  };
  for (const auto& [name, arm] : summary.at("arms").items()) {
    if (arm.contains("out_of_fold")) add(name, arm.at("out_of_fold"), false);
  }
  for (const Json& comparison : summary.at("comparisons")) {
    if (comparison.contains("out_of_fold")) add(pair_name(comparison), comparison.at("out_of_fold"), true);
    if (!comparison.contains("delong")) continue;
    rows.back().push_back(delong_cell(comparison.at("delong")));
    rows.front().resize(4, "DeLong's test of " + comparison.at("delong").at("metric").get<std::string>());
  }
  for (Row& row : rows) row.resize(rows.front().size());
  return unless_bare({"The predictions of all folds, pooled, with bootstrap intervals.", rows});
}

ResultTable test_table(const Json& summary) {
  std::vector<Row> rows = {arms_header(summary, "data.test")};
  const auto add = [&](const std::string& name, const auto& cell) {
    Row& row = rows.emplace_back(1, name);
    for (const Json& arm : summary.at("arms")) row.push_back(arm.contains("test") ? cell(arm) : "-");
  };
  for (const std::string& metric : metrics_in(summary, "/test/metrics"_json_pointer)) {
    add(metric, [&](const Json& arm) {
      const Json value = arm.at("test").at("metrics").value(metric, Json());
      const Json interval = arm.at("test").value("ci95", Json::object()).value(metric, Json());
      if (interval.is_null()) return format_score(number_or_nan(value));
      const Estimate estimate = format_estimate(value, interval, false);
      return fmt::format("{} ({})", estimate.value, estimate.interval);
    });
  }
  if (rows.size() == 1) return {};
  add("samples", [](const Json& arm) {
    const Json& all = arm.at("test").at("samples");
    const Json labelled = arm.at("test").value("labelled", all);
    return labelled == all ? all.dump() : fmt::format("{} of {} have labels", labelled.dump(), all.dump());
  });
  add("ensemble of", [](const Json& arm) {
    return fmt::format("{} of {} folds", arm.at("test").at("folds").dump(), arm.at("folds").size());
  });
  return {
      "Scores of each arm's ensemble on the external test data. Any brackets hold 95% bootstrap intervals.",
      rows};
}

ResultTable differences_table(const Json& summary) {
  std::vector<Row> rows = {arms_header(summary, "differs")};
  for (const char* kind : {"settings", "environment"}) {
    for (const auto& [key, values] : summary.at("differences").at(kind).items()) {
      Row& row = rows.emplace_back(1, key);
      for (const Json& value : values) row.push_back(value.is_null() ? "-" : toml_value(value));
    }
  }
  return unless_bare({"The settings and the environments that differ between the arms.", rows});
}

}  // namespace cleanfold
