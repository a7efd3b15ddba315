#include "reports/html/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "reports/html/page.hpp"
#include "reports/html/sections.hpp"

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

std::string predictions_section(const ReportContext& context) {
  const std::size_t samples = context.samples().size();
  std::string note = "Each sample is predicted by the fold that held it out";
  if (context.run.splits.size() > 1) note += ", in the first repeat that has the most predictions";
  bool any = false;
  for (const PlottedArm& arm : context.arms) {
    const std::size_t count = arm.outputs.rows.size();
    if (count < samples) note += fmt::format("; {} has {} of the {}", arm.name, count, samples);
    any = any || count > 0;
  }
  if (!any) return "";
  std::string inner = paragraph(note + '.', "note");
  for (const tasks::PredictionPlot plot : context.samples().task->plots) inner += plots_of(context, plot);
  return inner;
}

}  // namespace
}  // namespace html

std::string html_report(const records::RunRecord& run, const Results& results) {
  using namespace html;
  const ReportContext context = context_of(run, results);
  const bool masks = run.samples.task->has_masks;
  return page(run.folder.filename().string(), facts_of(context),
              {{"conclusion", "Conclusion", conclusion_section(context)},
               {"scores", "Scores", scores_section(context)},
               {"training", "Training", training_section(context)},
               {"predictions", "Predictions", predictions_section(context)},
               {"worst", "Worst cases", masks ? overlays_section(context) : worst_cases_section(context)},
               {"folds", "Folds", composition_section(context)},
               {"copies", "Copies", copies_section(context)},
               {"workers", "Workers", timeline_section(context)},
               {"methods", "Methods", methods_section(context)}});
}

}  // namespace cleanfold::reports
