#include "reports/html/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "reports/html/page.hpp"
#include "reports/html/sections.hpp"
#include "reports/predictions.hpp"

namespace cleanfold::reports {
namespace html {
namespace {

std::vector<std::size_t> best_arms(const records::RunRecord& run, const Summary& summary,
                                   const std::string& metric) {
  std::vector<std::size_t> numbers(run.arms.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::stable_sort(numbers, {}, [&](std::size_t number) {
    const double mean = summary.arms[number].figures_of(metric).mean;
    return std::isnan(mean) ? HUGE_VAL : tasks::lower_is_better(metric) ? mean : -mean;
  });
  numbers.resize(std::min(numbers.size(), palette.size()));
  std::ranges::sort(numbers);
  return numbers;
}

ReportContext context_of(const records::RunRecord& run, const Results& results) {
  ReportContext context{run, results.summary, results.summary.primary_metric};
  for (const std::size_t number : best_arms(run, results.summary, context.metric)) {
    const std::string& name = run.arms[number].name;
    PlottedArm arm{name, results.summary.arms[number], series_pen(context.arms.size()), 0};
    if (const FoldOutputs& folds = results.outputs[number]; !folds.empty()) {
      std::set<int> begun;
      for (const auto& entry : folds) begun.insert(entry.first.first);
      std::vector<tasks::Outputs> repeats = pool_by_repeat(folds, folds);
      const std::size_t fullest = fullest_repeat(repeats);
      arm.repeat = *std::next(begun.begin(), static_cast<std::ptrdiff_t>(fullest));
      arm.outputs = std::move(repeats[fullest]);
    }
    context.arms.push_back(std::move(arm));
  }
  return context;
}

std::string facts_of(const ReportContext& context) {
  const records::RunRecord& run = context.run;
  const auto& groups = context.summary.groups;
  return fmt::format("{} · {}{} · {}{} · {}", run.samples.task->name, count_of(run.samples.size(), "sample"),
                     groups ? " in " + count_of(*groups, "group") : "",
                     count_of(folds::fold_count(run.splits.front()), "fold"),
                     run.splits.size() > 1 ? fmt::format(", {} repeats", run.splits.size()) : "",
                     count_of(run.arms.size(), "arm"));
}

std::string plots_of(const ReportContext& context, tasks::PredictionPlot plot) {
  switch (plot) {
    case tasks::PredictionPlot::curves:
      return curves_section(context);
    case tasks::PredictionPlot::confusion:
      return confusion_section(context);
    case tasks::PredictionPlot::residuals:
      return residuals_section(context);
    case tasks::PredictionPlot::overlap:
      return overlap_section(context);
  }
  throw std::logic_error("no such plot");
}

std::string all_plots(const ReportContext& context) {
  std::string inner;
  for (const tasks::PredictionPlot plot : context.samples().task->plots) inner += plots_of(context, plot);
  return inner;
}

std::string plots_of_groups(const ReportContext& context) {
  const tasks::Samples& samples = context.samples();
  if (!has_group_predictions(samples) || folds::why_groups_are_unscorable(samples)) return "";
  tasks::Samples groups{.classes = samples.classes, .positive = samples.positive, .task = samples.task};
  ReportContext of_groups{context.run, context.summary, context.metric, {}, &groups};
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  for (PlottedArm arm : context.arms) {  // arms may have finished different folds, so each gets its own rows
    folds::Grouped own = folds::by_group(samples, arm.outputs);
    for (int& row : own.outputs.rows) row += static_cast<int>(groups.size());
    append(groups.ids, own.samples.ids);
    append(groups.labels, own.samples.labels);
    append(groups.targets, own.samples.targets);
    arm.outputs = std::move(own.outputs);
    of_groups.arms.push_back(std::move(arm));
  }
  return groups.size() == 0 ? "" : all_plots(of_groups);
}

std::string predictions_section(const ReportContext& context) {
  const Summary& summary = context.summary;
  std::string note = "Each sample is predicted by the fold that held it out";
  if (context.run.splits.size() > 1) note += ", in the first repeat that has the most predictions";
  bool any = false;
  ReportContext of_samples{context.run, summary, context.metric};
  for (const PlottedArm& arm : context.arms) {
    const std::size_t count = arm.outputs.rows.size();
    const std::size_t all = arm.summary.has_bags ? summary.groups.value_or(0) : summary.samples;
    if (count < all) note += fmt::format("; {} has {} of the {}", arm.name, count, all);
    any = any || count > 0;
    if (!arm.summary.has_bags) of_samples.arms.push_back(arm);
  }
  if (!any) return "";
  const std::string plots = of_samples.arms.empty() ? "" : all_plots(of_samples);
  const std::string of_groups =
      plots.empty() || summary.groups != summary.samples ? plots_of_groups(context) : "";
  return paragraph(note + '.', "note") +
         (of_groups.empty() ? plots : titled("Each sample", plots) + titled("Each group", of_groups));
}

}  // namespace
}  // namespace html

std::string html_report(const records::RunRecord& run, const Results& results) {
  using namespace html;
  const ReportContext context = context_of(run, results);
  const bool masks = run.samples.task->has_masks;
  std::vector<Section> sections = {
      {"conclusion", "Conclusion", conclusion_section(context), /*is_open=*/true},
      {"scores", "Scores", scores_section(context), /*is_open=*/true},
      {"metrics", "All metrics", metrics_section(context)},
      {"subgroups", "Subgroups", subgroups_section(context)},
      {"audit", "Audit", audit_section(context)},
      {"predictions", "Predictions", predictions_section(context)},
      {"worst", "Worst cases", masks ? overlays_section(context) : worst_cases_section(context)},
      {"training", "Training", training_section(context)},
      {"folds", "Folds", composition_section(context)},
      {"copies", "Copies", copies_section(context)},
      {"workers", "Workers", timeline_section(context)},
      {"methods", "Methods", methods_section(context)}};
  sections.push_back({"checklist", "CLAIM checklist", checklist_section(context, sections)});
  return page(run.folder.filename().string(), facts_of(context), sections);
}

}  // namespace cleanfold::reports
