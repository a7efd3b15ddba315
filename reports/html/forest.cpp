#include <fmt/format.h>

#include <algorithm>

#include "reports/audit_tables.hpp"
#include "reports/html/sections.hpp"
#include "reports/numbers.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_levels_plotted = 20;

std::string forest_plot(const ReportContext& context, std::size_t column) {
  std::vector<std::string> levels, names;
  for (const PlottedArm& arm : context.arms) {
    for (const Subgroup& subgroup : arm.summary.breakdowns[column].subgroups) {
      if (std::ranges::count(levels, subgroup.level) > 0 || levels.size() == most_levels_plotted) continue;
      levels.push_back(subgroup.level);
      names.push_back(
          fmt::format("{}\nn = {}", shortened(subgroup.level, 24), size_of(subgroup, context.summary)));
    }
  }
  const auto arms = static_cast<double>(context.arms.size());
  Plot plot("By " + shortened(context.summary.arms.front().breakdowns[column].attribute, 30),
            {context.metric}, named_axis("", names), 280,
            std::max(120.0, std::max(36.0, 12 * arms) * static_cast<double>(names.size())));
  double offset = -0.3 * (arms - 1) / arms;
  for (const PlottedArm& arm : context.arms) {
    for (const Subgroup& subgroup : arm.summary.breakdowns[column].subgroups) {
      const PooledMetric score = subgroup.against_other_class.value_or(subgroup.metrics.front());
      const auto level = std::ranges::find(levels, subgroup.level);
      if (level == levels.end() || std::isnan(score.value)) continue;
      const double y = static_cast<double>(level - levels.begin()) + offset;
      const Pen pen{arm.pen.colour, "", arm.pen.marker, 1.6, subgroup.is_small ? 0.5 : 1};
      if (score.ci95) plot.line({{score.ci95->front(), y}, {score.ci95->back(), y}}, pen);
      plot.dots({{score.value, y}}, pen, with_interval(score.value, score.ci95));
      plot.legend(arm.name, arm.pen, Plot::Key::dot);
    }
    offset += 0.6 / arms;
  }
  return figure(plot, "With 95% intervals. Small subgroups are pale.");
}

}  // namespace

std::string subgroups_section(const ReportContext& context) {
  std::string inner;
  const std::vector<ResultTable> tables = subgroup_tables(context.summary);
  for (std::size_t column = 0; column < tables.size(); ++column)
    inner += side_by_side(forest_plot(context, column) + table(tables[column]));
  return inner + table(cohort_table(context.summary));
}

}  // namespace cleanfold::reports::html
