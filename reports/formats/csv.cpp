#include <fmt/format.h>

#include "base/text.hpp"
#include "reports/comparison.hpp"
#include "reports/escape.hpp"
#include "reports/formats/formats.hpp"
#include "reports/remarks.hpp"
#include "reports/summary_tables.hpp"
#include "settings/schema.hpp"

namespace cleanfold::reports {
namespace {

// A row of the CSV file. A member that is not set gives an empty cell.
struct Entry {
  std::string kind, arm, versus, metric;
  std::optional<int> repeat, fold;
  double value = NAN, std = NAN;
  std::optional<records::Interval> ci95;
  double p = NAN, p_holm = NAN;
  std::optional<std::size_t> n, folds;
  std::string note;
};

constexpr const char* column_names =
    "kind,arm,versus,metric,repeat,fold,value,std,low,high,p,p_holm,n,folds,note";

// Uses the same digits as summary.json.
std::string number_cell(double value) {
  return std::isfinite(value) ? Json(value).dump() : "";
}

std::string line_of(const Entry& entry) {
  const auto count = [](const auto& value) { return value ? std::to_string(*value) : ""; };
  const records::Interval interval = entry.ci95.value_or(records::Interval{NAN, NAN});
  return csv_line({entry.kind, spreadsheet_text(entry.arm), spreadsheet_text(entry.versus),
                   spreadsheet_text(entry.metric), count(entry.repeat), count(entry.fold),
                   number_cell(entry.value), number_cell(entry.std), number_cell(interval[0]),
                   number_cell(interval[1]), number_cell(entry.p), number_cell(entry.p_holm), count(entry.n),
                   count(entry.folds), spreadsheet_text(entry.note)});
}

void add_arm(std::vector<Entry>& sheet, const ArmSummary& arm, const std::string& primary) {
  const auto add = [&](Entry entry) {
    entry.arm = arm.name;
    entry.folds = arm.folds.size();
    sheet.push_back(std::move(entry));
  };
  for (const MetricSummary& metric : arm.metrics)
    add({.kind = "mean",
         .metric = metric.name,
         .value = metric.mean,
         .std = metric.std,
         .n = metric.folds,
         .note = metric.undefined.value_or("")});
  for (const FoldSummary& fold : arm.folds)
    add({.kind = "fold",
         .metric = primary,
         .repeat = fold.key.repeat,
         .fold = fold.key.fold,
         .value = tasks::value_of(fold.metrics, primary),
         .note = fold_marks(fold)});
  if (const auto& pooled = arm.out_of_fold)
    add({.kind = "out_of_fold",
         .metric = primary,
         .value = pooled->value,
         .ci95 = pooled->ci95,
         .n = pooled->folds});
  for (const PooledMetric& metric : arm.pooled)
    add({.kind = "pooled", .metric = metric.name, .value = metric.value, .ci95 = metric.ci95});
  for (const auto& [column, subgroups] : arm.breakdowns) {
    for (const Subgroup& subgroup : subgroups) {
      for (const PooledMetric& metric : subgroup.metrics) {
        add({.kind = "subgroup",
             .metric = metric.name,
             .value = metric.value,
             .ci95 = metric.ci95,
             .n = subgroup.samples,
             .note = fmt::format("{} = {}{}", column, subgroup.level, subgroup.is_small ? " (small)" : "")});
      }
    }
  }
  for (const auto& [kind, test] : {std::pair("test", arm.test), {"final_test", arm.final_test}}) {
    if (!test) continue;
    for (const tasks::Metric& metric : test->metrics)
      add({.kind = kind, .metric = metric.name, .value = metric.value.value_or(NAN), .n = test->folds});
  }
}

void add_comparison(std::vector<Entry>& sheet, const Comparison& pair) {
  const auto add = [&](Entry entry) {
    entry.arm = pair.a;
    entry.versus = pair.b;
    entry.folds = pair.folds;
    sheet.push_back(std::move(entry));
  };
  add({.kind = "paired",
       .metric = pair.metric,
       .value = pair.difference,
       .ci95 = pair.ci95,
       .p = pair.p,
       .p_holm = pair.p_holm,
       .n = pair.paired_folds,
       .note = describe_comparison(pair)});
  if (const auto& pooled = pair.out_of_fold)
    add({.kind = "out_of_fold",
         .metric = pair.metric,
         .value = pooled->value,
         .ci95 = pooled->ci95,
         .n = pooled->folds});
  if (const auto& test = pair.delong)
    add({.kind = "delong", .metric = test->metric, .value = test->auc_a - test->auc_b, .p = test->p});
  if (const auto& test = pair.test)
    add({.kind = "paired_test",
         .metric = pair.metric,
         .value = test->difference.value,
         .ci95 = test->difference.ci95,
         .p = test->p});
  if (const std::string outlook = outlook_of(pair); !outlook.empty()) add({.kind = "note", .note = outlook});
}

}  // namespace

std::string summary_csv(const Summary& summary) {
  std::vector<Entry> sheet;
  for (const ArmSummary& arm : summary.arms) add_arm(sheet, arm, summary.primary_metric);
  for (const Comparison& comparison : summary.comparisons) add_comparison(sheet, comparison);
  for (const auto& [kind, variations] : {std::pair("settings", summary.differences.settings),
                                         {"environment", summary.differences.environment}}) {
    for (const auto& [key, values] : variations) {
      for (std::size_t i = 0; i < values.size(); ++i)
        sheet.push_back({.kind = kind,
                         .arm = summary.arms[i].name,
                         .note = key + " = " + settings::toml_value(values[i])});
    }
  }
  for (const auto& notes : {statistics_notes(summary), run_remarks(summary)}) {
    for (const std::string& note : notes) sheet.push_back({.kind = "note", .note = note});
  }
  std::string text = csv_line(split(column_names, ','));
  for (const Entry& entry : sheet) text += line_of(entry);
  return text;
}

}  // namespace cleanfold::reports
