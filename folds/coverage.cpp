#include "folds/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace cleanfold::folds {
namespace {

std::size_t distinct_values(const std::vector<int>& values, const std::vector<int>& rows) {
  std::vector<int> found;
  for (const int row : rows) found.push_back(values[row]);
  std::ranges::sort(found);
  return std::unique(found.begin(), found.end()) - found.begin();
}

const char* remedy_for_gaps(const settings::Settings::Folds& folds, bool too_rare) {
  if (folds.leave_one_group_out) return "Score the pooled predictions, or use folds.k for larger folds";
  if (!folds.column.empty()) return "Spread the class over the folds of folds.column, or merge rare classes";
  if (!folds.file.empty()) return "Spread the class over the folds of folds.file, or merge rare classes";
  if (folds.compatible != "none" && !too_rare) return "Remove folds.compatible to have the folds stratified";
  if (!folds.stratify && !too_rare) return "Set folds.stratify = true";
  return "Lower folds.k, or merge rare classes";
}

// The rows of the samples that have each class or label.
std::vector<std::vector<int>> rows_by_class(const tasks::Samples& samples) {
  const std::size_t classes = samples.classes.size();
  std::vector<std::vector<int>> rows_of(classes);
  for (int row = 0; row < std::ssize(samples.labels); ++row) rows_of[samples.labels[row]].push_back(row);
  for (std::size_t i = 0; i < samples.targets.size(); ++i) {
    if (samples.targets[i] == 1) rows_of[i % classes].push_back(static_cast<int>(i / classes));
  }
  return rows_of;
}

}  // namespace

void warn_of_rare_classes(const tasks::Samples& samples, const std::vector<int>& groups,
                          const std::vector<Split>& splits, const settings::Settings& settings,
                          Problems& problems) {
  const auto rows_of = rows_by_class(samples);
  const auto folds = static_cast<std::size_t>(fold_count(splits.front()));

  std::vector<std::string> not_held_out;
  std::vector<std::string> not_trained_on;
  bool too_rare = false;
  for (std::size_t label = 0; label < rows_of.size(); ++label) {
    const std::vector<int>& rows = rows_of[label];
    if (rows.empty() && samples.task->is_ordered) continue;  // a step of the scale that data.order adds
    std::size_t reached = folds;
    const Split* worst = nullptr;
    for (const Split& split : splits) {
      if (const std::size_t count = distinct_values(split, rows); count < reached) {
        reached = count;
        worst = &split;
      }
    }
    if (worst == nullptr) continue;

    const std::size_t units = groups.empty() ? rows.size() : distinct_values(groups, rows);
    too_rare = too_rare || units < folds;
    const std::string counts =
        fmt::format("\"{}\" ({}{})", samples.classes[label], count_of(rows.size(), "sample"),
                    groups.empty() ? "" : " in " + count_of(units, "group"));
    not_held_out.push_back(fmt::format("{} is in {}", counts, reached));
    if (reached == 1) {
      const std::string repeat = splits.size() > 1 ? fmt::format(" of repeat {}", worst - splits.data()) : "";
      not_trained_on.push_back(fmt::format("{} is all in fold {}{}", counts, (*worst)[rows[0]], repeat));
    }
  }

  if (!not_held_out.empty()) {
    problems.warn(
        fmt::format("folds: expected every class in each of the {} folds, but {}. A fold that lacks a class "
                    "leaves it out of its averages, or has undefined metrics. {}",
                    folds, list_some(not_held_out), remedy_for_gaps(settings.folds, too_rare)));
  }
  if (!not_trained_on.empty()) {
    problems.warn(fmt::format(
        "folds: expected every class in each training part, but {}. That fold is scored on a class "
        "that it never trained on. Add samples of the class, merge it with another, or remove it",
        list_some(not_trained_on)));
  }
}

}  // namespace cleanfold::folds
