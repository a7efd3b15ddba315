#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "folds/units.hpp"
#include "reports/html/sections.hpp"
#include "tasks/ranking.hpp"

namespace cleanfold::reports::html {
namespace {

constexpr std::size_t most_folds_listed = 100;

using Rows = std::vector<int>;

// How many classes or labels the table and the bars show, starting from the first.
std::size_t classes_shown(const tasks::Samples& samples) {
  return samples.task->classifies_samples ? std::min<std::size_t>(samples.classes.size(), 12) : 0;
}

double count_in(const tasks::Samples& samples, const Rows& rows, std::size_t label) {
  return static_cast<double>(std::ranges::count_if(
      rows, [&](int row) { return tasks::belongs_to(samples, row, static_cast<int>(label)); }));
}

ResultTable composition_table(const tasks::Samples& samples, const std::vector<Rows>& folds,
                              const std::string& caption) {
  ResultTable table{caption, {{"fold", "samples"}}};
  if (!samples.groups.empty()) table.rows[0].emplace_back("groups");
  for (std::size_t label = 0; label < classes_shown(samples); ++label)
    table.rows[0].push_back(shortened(samples.classes[label], 18));
  if (const auto spread = samples.task->spread_of(samples, {})) table.rows[0].push_back(spread->first);
  for (std::size_t fold = 0; fold < std::min(folds.size(), most_folds_listed); ++fold) {
    const Rows& rows = folds[fold];
    std::vector<std::string> cells = {std::to_string(fold), std::to_string(rows.size())};
    if (!samples.groups.empty()) {
      std::set<std::string_view> groups;
      for (const int row : rows) groups.insert(folds::group_name(samples, row));
      cells.push_back(std::to_string(groups.size()));
    }
    for (std::size_t label = 0; label < classes_shown(samples); ++label)
      cells.push_back(fmt::format("{}", count_in(samples, rows, label)));
    if (const auto spread = samples.task->spread_of(samples, rows)) cells.push_back(spread->second);
    table.rows.push_back(cells);
  }
  return table;
}

Plot composition_plot(const tasks::Samples& samples, const std::vector<Rows>& folds) {
  std::vector<std::string> names;
  for (std::size_t fold = 0; fold < std::min(folds.size(), most_folds_listed); ++fold)
    names.push_back(std::to_string(fold));
  Plot plot("Make-up of the folds", named_axis("fold", names), {"held-out samples", Spacing::whole, 0},
            names.size() > 20 ? 600 : 300);
  const std::size_t stacked = samples.labels.empty() ? 0 : std::min(samples.classes.size(), palette.size());
  for (std::size_t fold = 0; fold < names.size(); ++fold) {
    const auto x = static_cast<double>(fold);
    double height = 0;
    const auto stack = [&](double count, const std::string& name, const char* colour) {
      if (stacked > 0) plot.legend(name, {colour}, Plot::Key::box);
      if (count > 0)
        plot.box({x - 0.36, height}, {x + 0.36, height + count}, colour, 1,
                 fmt::format("{}: {}", name, count));
      height += count;
    };
    for (std::size_t label = 0; label < stacked; ++label)
      stack(count_in(samples, folds[fold], label), samples.classes[label], palette.at(label));
    if (stacked < samples.classes.size())
      stack(static_cast<double>(folds[fold].size()) - height, stacked > 0 ? "other classes" : "samples",
            "#aab1b9");
  }
  return plot;
}

}  // namespace

std::string composition_section(const ReportContext& context) {
  const tasks::Samples& samples = context.samples();
  const folds::Split& split = context.run.splits.front();
  std::vector<Rows> folds(folds::fold_count(split));
  for (int row = 0; row < std::ssize(split); ++row) folds[split[row]].push_back(row);
  std::string caption =
      fmt::format("What each fold holds out{}.", context.run.splits.size() > 1 ? " in repeat 0" : "");
  if (folds.size() > most_folds_listed)
    caption += fmt::format(" The first {} of {} folds.", most_folds_listed, folds.size());
  if (const std::size_t shown = classes_shown(samples); shown > 0 && shown < samples.classes.size())
    caption += fmt::format(" The first {} of {} classes.", shown, samples.classes.size());
  const std::string plot = figure(composition_plot(samples, folds));
  const std::string numbers = table(composition_table(samples, folds, caption));
  return folds.size() > 20 ? side_by_side(plot) + folded("In numbers", numbers)
                           : side_by_side(plot + numbers);
}

}  // namespace cleanfold::reports::html
