#include "reports/audit_tables.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/text.hpp"
#include "reports/numbers.hpp"

namespace cleanfold::reports {

std::string size_of(const Subgroup& subgroup, const Summary& summary) {
  const std::string groups = count_of(subgroup.units, "group");
  const std::string size = !summary.groups           ? std::to_string(subgroup.samples)
                           : summary.counts_groups() ? groups
                                                     : fmt::format("{} in {}", subgroup.samples, groups);
  return subgroup.is_small ? size + " (small)" : size;
}

ResultTable breakdown_table(const Summary& summary, const std::vector<Breakdown>& of_arms) {
  ResultTable table;
  bool any_small = false, any_widened = false;
  for (std::size_t arm = 0; arm < of_arms.size(); ++arm) {
    for (const Subgroup& subgroup : of_arms[arm].subgroups) {
      if (table.rows.empty()) {
        table.rows = {{of_arms[arm].attribute, "arm", "n"}};
        for (const PooledMetric& metric : subgroup.metrics) table.rows[0].push_back(metric.name);
      }
      auto& row = table.rows.emplace_back(
          std::vector{subgroup.level, summary.arms[arm].name, size_of(subgroup, summary)});
      for (const PooledMetric& metric : subgroup.metrics)
        row.push_back(std::isnan(metric.value) ? "-" : with_interval(metric.value, metric.ci95));
      if (const auto& widened = subgroup.against_other_class)
        row[3] = with_interval(widened->value, widened->ci95) + " *";
      any_small = any_small || subgroup.is_small;
      any_widened = any_widened || subgroup.against_other_class;
    }
  }
  if (table.rows.empty()) return table;
  table.caption =
      fmt::format("Pooled held-out scores by {}, with 95% bootstrap intervals.", table.rows[0][0]);
  if (any_small) {
    table.caption +=
        fmt::format(" Small: under {} {}, or under {} of a class, so the interval is too narrow.",
                    few_in_a_subgroup, summary.groups ? "groups" : "samples", few_of_a_class);
  }
  if (any_widened)
    table.caption += " * It has one class only, and is scored against all samples of the other.";
  return table;
}

std::vector<ResultTable> subgroup_tables(const Summary& summary) {
  std::vector<ResultTable> tables;
  for (std::size_t column = 0; column < summary.arms.front().breakdowns.size(); ++column) {
    std::vector<Breakdown> of_arms;
    for (const ArmSummary& arm : summary.arms) of_arms.push_back(arm.breakdowns[column]);
    tables.push_back(breakdown_table(summary, of_arms));
  }
  return tables;
}

ResultTable cohort_table(const Summary& summary) {
  constexpr std::size_t most_folds = 20;
  if (summary.cohort.empty()) return {};
  const std::size_t folds = std::min(summary.cohort.front().counts.size(), most_folds);
  ResultTable table{
      fmt::format("The cohort: the {} that each fold holds out{}.",
                  summary.has_only_bags() ? "bags" : "samples", summary.is_repeated() ? " in repeat 0" : ""),
      {{"cohort", "all"}}};
  for (std::size_t fold = 0; fold < folds; ++fold) table.rows[0].push_back(fmt::format("fold {}", fold));
  for (const auto& [column, level, counts] : summary.cohort) {
    auto& row = table.rows.emplace_back(std::vector{
        fmt::format("{}: {}", column, level), std::to_string(std::reduce(counts.begin(), counts.end()))});
    for (std::size_t fold = 0; fold < folds; ++fold) row.push_back(std::to_string(counts[fold]));
  }
  return table;
}

}  // namespace cleanfold::reports
