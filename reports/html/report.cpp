#include "reports/html/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.hpp"
#include "reports/html/page.hpp"
#include "reports/html/sections.hpp"

namespace cleanfold {
namespace html {
namespace {

std::vector<std::size_t> best_arms(const RunRecord& run, const Summary& summary, const std::string& metric) {
  std::vector<std::size_t> numbers(run.arms.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::stable_sort(numbers, {}, [&](std::size_t number) {
    const double mean = summary.arms[number].figures_of(metric).mean;
    return std::isnan(mean) ? HUGE_VAL : lower_is_better(metric) ? mean : -mean;
  });
  numbers.resize(std::min(numbers.size(), palette.size()));
  std::ranges::sort(numbers);
  return numbers;
}

Subject subject_of(const RunRecord& run, const Results& results) {
  Subject subject{run, results.summary, results.summary.primary_metric};
  for (const std::size_t number : best_arms(run, results.summary, subject.metric)) {
    const std::string& name = run.arms[number].name;
    PlottedArm arm{name, results.summary.arms[number], series_pen(subject.arms.size()), 0};
    if (const FoldOutputs& folds = results.outputs[number]; !folds.empty()) {
      std::set<int> begun;
      for (const auto& entry : folds) begun.insert(entry.first.first);
      std::vector<Outputs> repeats = pool_by_repeat(folds, folds);
      const std::size_t fullest = fullest_repeat(repeats);
      arm.repeat = *std::next(begun.begin(), static_cast<std::ptrdiff_t>(fullest));
      arm.outputs = std::move(repeats[fullest]);
    }
    subject.arms.push_back(std::move(arm));
  }
  return subject;
}

std::string facts_of(const Subject& subject) {
  const RunRecord& run = subject.run;
  const auto& groups = subject.summary.groups;
  return fmt::format("{} · {}{} · {}{} · {}", run.samples.task->name, count_of(run.samples.size(), "sample"),
                     groups ? " in " + count_of(*groups, "group") : "",
                     count_of(fold_count(run.splits.front()), "fold"),
                     run.splits.size() > 1 ? fmt::format(", {} repeats", run.splits.size()) : "",
                     count_of(run.arms.size(), "arm"));
}

std::string plots_of(const Subject& subject, PredictionPlot plot) {
  switch (plot) {
    case PredictionPlot::curves:
      return curves_section(subject);
    case PredictionPlot::confusion:
      return confusion_section(subject);
    case PredictionPlot::residuals:
      return residuals_section(subject);
    case PredictionPlot::overlap:
      return overlap_section(subject);
  }
  throw std::logic_error("no such plot");
}

std::string predictions_section(const Subject& subject) {
  const std::size_t samples = subject.samples().size();
  std::string note = "Each sample is predicted by the fold that held it out";
  if (subject.run.splits.size() > 1) note += ", in the first repeat that has the most predictions";
  bool any = false;
  for (const PlottedArm& arm : subject.arms) {
    const std::size_t count = arm.outputs.rows.size();
    if (count < samples) note += fmt::format("; {} has {} of the {}", arm.name, count, samples);
    any = any || count > 0;
  }
  if (!any) return "";
  std::string inner = paragraph(note + '.', "note");
  for (const PredictionPlot plot : subject.samples().task->plots) inner += plots_of(subject, plot);
  return inner;
}

}  // namespace
}  // namespace html

std::string html_report(const RunRecord& run, const Results& results) {
  using namespace html;
  const Subject subject = subject_of(run, results);
  const bool masks = run.samples.task->has_masks;
  return page(run.folder.filename().string(), facts_of(subject),
              {{"conclusion", "Conclusion", conclusion_section(subject)},
               {"scores", "Scores", scores_section(subject)},
               {"training", "Training", training_section(subject)},
               {"predictions", "Predictions", predictions_section(subject)},
               {"worst", "Worst cases", masks ? overlays_section(subject) : worst_cases_section(subject)},
               {"folds", "Folds", make_up_section(subject)},
               {"copies", "Copies", copies_section(subject)},
               {"workers", "Workers", timeline_section(subject)},
               {"methods", "Methods", methods_section(subject)}});
}

}  // namespace cleanfold
