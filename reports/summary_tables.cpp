#include "reports/summary_tables.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "records/fold_files.hpp"
#include "reports/comparison.hpp"
#include "reports/numbers.hpp"
#include "reports/remarks.hpp"
#include "settings/schema.hpp"

namespace cleanfold::reports {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t few_regions = 20;

Row arms_header(const Summary& summary, const std::string& corner) {
  Row header = {corner};
  for (const ArmSummary& arm : summary.arms) header.push_back(arm.name);
  return header;
}

ResultTable unless_bare(ResultTable table) {
  if (table.rows.size() < 2) table.rows.clear();
  return table;
}

std::string unless_all(std::size_t count, std::size_t folds) {
  return count == folds || count == 0 ? "" : fmt::format(" ({} of {} folds)", count, folds);
}

std::string pair_name(const Comparison& comparison) {
  return comparison.a + " minus " + comparison.b;
}

// The names of the metrics that `metrics_of` returns for any arm, the primary metric first.
Row metrics_in(const Summary& summary, const auto& metrics_of) {
  Row names;
  for (const ArmSummary& arm : summary.arms) {
    for (const auto& metric : metrics_of(arm)) {
      if (std::ranges::count(names, metric.name) == 0) names.push_back(metric.name);
    }
  }
  // Five metrics for each class of a mask would bury the rest; region_table() has them.
  for (const tasks::MaskMetric& metric : tasks::mask_metrics()) {
    const bool is_shown = metric.name == "dice" && summary.regions.size() <= few_regions;
    for (const std::string& region : summary.regions) {
      const std::string name = metric.name_for(region);
      if (!is_shown) std::erase(names, name);
      std::erase(names, "group_" + name);
    }
  }
  // Where every group is a bag, each metric equals its twin.
  std::erase_if(names, [&](const std::string& name) {
    return summary.has_only_bags() &&
           tasks::is_group_metric(name) != tasks::is_group_metric(summary.primary_metric);
  });
  std::ranges::stable_partition(names,
                                [&](const std::string& name) { return name == summary.primary_metric; });
  return names;
}

std::string delong_cell(const DeLongSummary& test) {
  return std::isfinite(test.p) ? fmt::format("z = {:.2f}, p = {}", test.z, format_p(test.p)) : "undefined";
}

struct TestColumn {
  std::string name;
  std::optional<records::TestScores> test;
  bool is_final = false;
};

std::string test_cell(const records::TestScores& test, const std::string& metric) {
  return with_interval(tasks::value_of(test.metrics, metric), test.intervals.contains(metric)
                                                                  ? std::optional(test.intervals.at(metric))
                                                                  : std::nullopt);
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

std::string health_of(const records::FoldResult& fold) {
  return fold.status == records::FoldStatus::pending ? records::stored_name(fold.status)
                                                     : records::stored_name(fold.health.verdict);
}

std::string fold_marks(const FoldSummary& fold) {
  return health_of(fold) + (fold.health.recovered ? ", recovered" : "") + (fold.amended ? ", amended" : "");
}

std::string fold_name(const FoldSummary& fold) {
  return records::FoldKey{"", fold.key.repeat, fold.key.fold}.name().substr(1);
}

std::string mean_and_deviation(const ArmSummary& arm, const std::string& metric) {
  const MetricSummary* figures = arm.find(metric);
  if (figures == nullptr) return "-";
  std::string text = tasks::format_score(figures->mean);
  if (std::isfinite(figures->std)) text += " ± " + tasks::format_score(figures->std, figures->mean);
  return text + unless_all(figures->folds, arm.folds.size());
}

ResultTable folds_table(const Summary& summary) {
  const std::string& metric = summary.primary_metric;
  std::vector<Row> rows = {arms_header(summary, metric)};
  for (const FoldSummary& fold : summary.arms.front().folds)
    rows.push_back({(summary.is_repeated() && fold.key.repeat == 0 ? "repeat 0 " : "") + fold_name(fold)});
  rows.push_back({"mean ± sd"});
  for (const ArmSummary& arm : summary.arms) {
    auto row = rows.begin() + 1;
    for (const FoldSummary& fold : arm.folds) {
      const double value = tasks::value_of(fold.metrics, metric);
      row++->push_back((fold.is_done() ? tasks::format_score(value) + "  " : "") + fold_marks(fold));
    }
    row->push_back(mean_and_deviation(arm, metric));
  }
  return {fmt::format("The held-out {} and the numeric health of each fold.", metric), rows};
}

ResultTable metrics_table(const Summary& summary) {
  std::vector<Row> rows = {arms_header(summary, "metric")};
  for (const std::string& metric : metrics_in(summary, [](const ArmSummary& arm) { return arm.metrics; })) {
    Row& row = rows.emplace_back(1, metric);
    for (const ArmSummary& arm : summary.arms) row.push_back(mean_and_deviation(arm, metric));
  }
  return unless_bare(
      {fmt::format("Held-out scores: mean ± standard deviation over {} folds.", summary.folds_per_arm()),
       rows});
}

ResultTable pooled_table(const Summary& summary) {
  std::vector<Row> rows = {arms_header(summary, "pooled")};
  for (const std::string& metric : metrics_in(summary, [](const ArmSummary& arm) { return arm.pooled; })) {
    Row& row = rows.emplace_back(1, metric);
    for (const ArmSummary& arm : summary.arms) {
      const auto found = std::ranges::find(arm.pooled, metric, &PooledMetric::name);
      row.push_back(found == arm.pooled.end() ? "-" : with_interval(found->value, found->ci95));
    }
  }
  return unless_bare(
      {"Every metric on the pooled held-out predictions, with 95% bootstrap intervals.", rows});
}

ResultTable thresholds_table(const Summary& summary) {
  std::vector<Row> rows = {arms_header(summary, "threshold")};
  const auto varies = [](const ArmSummary& arm) {
    return arm.threshold && arm.threshold->kind != settings::ThresholdRule::Kind::fixed;
  };
  if (std::ranges::none_of(summary.arms, varies)) return {};
  for (std::size_t fold = 0; fold < summary.folds_per_arm(); ++fold) {
    Row& row = rows.emplace_back(1, fold_name(summary.arms.front().folds[fold]));
    for (const ArmSummary& arm : summary.arms) row.push_back(format_thresholds(arm.folds[fold].thresholds));
  }
  return {summary.positive
              ? "The threshold that each fold used."
              : fmt::format("The thresholds that each fold used, for {}.", list_some(summary.classes, 20)),
          rows};
}

ResultTable test_comparison_table(const Summary& summary) {
  std::vector<Row> rows = {{"on data.test", summary.primary_metric, "95% interval", "p"}};
  for (const Comparison& comparison : summary.comparisons) {
    if (!comparison.test) continue;
    const auto& [difference, p, delong] = *comparison.test;
    const Estimate estimate = format_estimate(difference.value, difference.ci95, true);
    rows.push_back({pair_name(comparison), estimate.value, estimate.interval, format_p(p)});
    if (!delong) continue;
    rows.back().push_back(delong_cell(*delong));
    rows.front().resize(5, "DeLong's test of " + delong->metric);
  }
  return unless_bare(
      {"Differences between the arms' ensembles on the external test data: a paired bootstrap, without "
       "a correction for the number of pairs.",
       rows});
}

ResultTable region_table(const Summary& summary, const ArmSummary& arm) {
  std::vector<Row> rows = {{"class"}};
  for (const tasks::MaskMetric& metric : tasks::mask_metrics()) rows.front().emplace_back(metric.name);
  for (const std::string& region : arm.metrics.empty() ? Row() : summary.regions) {
    Row& row = rows.emplace_back(1, region);
    for (const tasks::MaskMetric& metric : tasks::mask_metrics())
      row.push_back(mean_and_deviation(arm, metric.name_for(region)));
  }
  return unless_bare(
      {arm.name + ": the held-out scores of each class, as mean ± standard deviation over the folds.", rows});
}

ResultTable paired_table(const Summary& summary) {
  const bool holm = summary.comparisons.size() > 1;
  std::vector<Row> rows = {{summary.primary_metric, "difference", "95% interval", "folds", "p"}};
  if (holm) rows[0].emplace_back("p after Holm");
  for (const Comparison& comparison : summary.comparisons) {
    if (comparison.paired_folds == 0) continue;
    const Estimate estimate = format_estimate(comparison.difference, comparison.ci95, true);
    rows.push_back({pair_name(comparison), estimate.value, estimate.interval,
                    fmt::format("{} of {}", comparison.paired_folds, comparison.folds),
                    format_p(comparison.p)});
    if (holm) rows.back().push_back(format_p(comparison.p_holm));
  }
  return unless_bare(
      {"Differences between arms, paired by fold: Nadeau and Bengio's corrected t-test.", rows});
}

ResultTable out_of_fold_table(const Summary& summary) {
  std::vector<Row> rows = {{"out of fold", summary.primary_metric, "95% interval"}};
  const auto add = [&](const std::string& name, const OutOfFold& figures, bool is_difference) {
    const Estimate estimate = format_estimate(figures.value, figures.ci95, is_difference);
    rows.push_back(
        {name, estimate.value + unless_all(figures.folds, summary.folds_per_arm()), estimate.interval});
  };
  for (const ArmSummary& arm : summary.arms) {
    if (arm.out_of_fold) add(arm.name, *arm.out_of_fold, false);
  }
  for (const Comparison& comparison : summary.comparisons) {
    if (comparison.out_of_fold) add(pair_name(comparison), *comparison.out_of_fold, true);
    if (!comparison.delong) continue;
    rows.back().push_back(delong_cell(*comparison.delong));
    rows.front().resize(4, "DeLong's test of " + comparison.delong->metric);
  }
  for (Row& row : rows) row.resize(rows.front().size());
  return unless_bare({"The predictions of all folds, pooled, with bootstrap intervals.", rows});
}

ResultTable final_table(const Summary& summary) {
  std::vector<Row> rows = {arms_header(summary, "final model")};
  const auto add = [&](const char* name, const auto& cell) {
    Row row = {name};
    for (const ArmSummary& arm : summary.arms) row.push_back(arm.final_model ? cell(*arm.final_model) : "-");
    if (std::ranges::count(row, "-") < std::ssize(summary.arms)) rows.push_back(std::move(row));
  };
  add("health", fold_marks);
  add("samples", [](const FoldSummary& model) {
    return model.training ? std::to_string(model.training->samples.train) : "-";
  });
  add("epochs",
      [](const FoldSummary& model) { return model.training ? std::to_string(model.training->epochs) : "-"; });
  add("tuned to",
      [](const FoldSummary& model) { return model.tuned ? describe_choice(model.tuned->chosen) : "-"; });
  return unless_bare(
      {"Each arm's final model. It holds no sample out, and so has no cross-validated score.", rows});
}

ResultTable test_table(const Summary& summary) {
  std::vector<TestColumn> columns;
  for (const ArmSummary& arm : summary.arms) {
    columns.push_back({arm.name, arm.test});
    if (arm.final_model) columns.push_back({arm.name + " final", arm.final_test, /*is_final=*/true});
  }
  std::vector<Row> rows = {{"data.test"}};
  for (const TestColumn& column : columns) rows.front().push_back(column.name);
  const auto add = [&](const std::string& name, const auto& cell) {
    Row& row = rows.emplace_back(1, name);
    for (const TestColumn& column : columns) row.push_back(column.test ? cell(*column.test) : "-");
  };
  const auto tested = [](const ArmSummary& arm) {
    return (arm.test ? arm.test : arm.final_test).value_or(records::TestScores()).metrics;
  };
  for (const std::string& metric : metrics_in(summary, tested))
    add(metric, [&](const records::TestScores& test) { return test_cell(test, metric); });
  if (rows.size() == 1) return {};
  add("samples", [](const records::TestScores& test) {
    return test.labelled == test.samples ? std::to_string(test.samples)
                                         : fmt::format("{} of {} have labels", test.labelled, test.samples);
  });
  if (summary.arms.front().threshold) {
    add("threshold", [](const records::TestScores& test) {
      return format_thresholds(test.thresholds.empty() ? std::vector{tasks::default_threshold}
                                                       : test.thresholds);
    });
  }
  Row& members = rows.emplace_back(1, "ensemble of");
  for (const TestColumn& column : columns) {
    members.push_back(column.test && !column.is_final
                          ? fmt::format("{} of {} folds", column.test->folds, summary.folds_per_arm())
                          : "-");
  }
  return {fmt::format("Scores of each arm's ensemble{} on the external test data. Any brackets hold 95% "
                      "bootstrap intervals.",
                      columns.size() > summary.arms.size() ? " and final model" : ""),
          rows};
}

ResultTable differences_table(const Summary& summary) {
  std::vector<Row> rows = {arms_header(summary, "differs")};
  for (const auto& variations : {summary.differences.settings, summary.differences.environment}) {
    for (const auto& [key, values] : variations) {
      Row& row = rows.emplace_back(1, key);
      for (const Json& value : values) row.push_back(value.is_null() ? "-" : settings::toml_value(value));
    }
  }
  return unless_bare({"The settings and the environments that differ between the arms.", rows});
}

}  // namespace cleanfold::reports
