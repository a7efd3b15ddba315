#include "planning/splitter.hpp"

#include <algorithm>

#include "base/disjoint_sets.hpp"
#include "datasets/tables/group_spelling.hpp"
#include "folds/leaks.hpp"

namespace cleanfold::planning {
namespace {

// Reuses the earlier run's copies and group spellings. Any other change in the data is refused by
// commit_plan().
void reuse_earlier_units(const records::RunRecord& earlier, tasks::Samples& samples) {
  const tasks::Samples& before = earlier.samples;
  if (before.ids != samples.ids) return;
  samples.first_copy = before.first_copy;
  // Format 1 merged fewer spellings of a group, and stored only one spelling for each merged group.
  if (earlier.first_format == 1 && std::ranges::equal(before.groups, samples.groups, {},
                                                      datasets::normalize_group, datasets::normalize_group))
    samples.groups = before.groups;
  if (before.groups == samples.groups) samples.first_of_group = before.first_of_group;
}

const char* remedy_for(const settings::Settings::Folds& folds) {
  if (!folds.column.empty()) return "Give them one fold in folds.column, or remove all but one";
  if (!folds.file.empty()) return "Give them one fold in folds.file, or remove all but one";
  if (folds.leave_one_group_out) return "Keep each image in one group only";
  if (folds.compatible == "nnunet") return "Remove folds.compatible, or all but one of them";
  return "They tie more than half of the samples together, so remove all but one of each";
}

}  // namespace

void Splitter::add(const datasets::Dataset& data, const settings::Settings& settings,
                   const std::optional<records::RunRecord>& earlier, records::RunRecord& record,
                   Problems& problems) {
  if (found_.size() == 0) {
    found_ = data.samples;
    has_names_ = data.has_id_column || !data.paths.empty();
    if (!data.lost_digits.empty()) {
      if (earlier && earlier->first_format == 1) {
        problems.warn(data.lost_digits);
      } else {
        problems.error(data.lost_digits);
      }
    }
  } else {
    if (data.samples.size() != found_.size()) return;
    // An arm without files has only row numbers to name its samples by.
    const bool names_them = !std::exchange(has_names_, has_names_ || !data.paths.empty()) && has_names_;
    if (names_them) found_.ids = data.samples.ids;
    DisjointSets copies(found_.size());
    copies.join_each(found_.first_copy);
    copies.join_each(data.samples.first_copy);
    if (std::exchange(found_.first_copy, copies.firsts()) == copies.firsts() && !names_them) return;
  }
  record.samples = found_;
  if (earlier) reuse_earlier_units(*earlier, record.samples);
  record.splits = folds::make_splits(record.samples, data.supplied_folds, settings, problems);
}

std::vector<std::string> Splitter::report_leaks(const records::RunRecord& record, Problems& problems) const {
  const bool kept = record.samples.first_copy != found_.first_copy ||
                    record.samples.first_of_group != found_.first_of_group;
  std::vector<std::string> leaks = folds::find_leaks(found_, record.splits);
  for (const std::string& leak : leaks) {
    problems.warn(fmt::format("data: {}, which inflates the scores. {}", leak,
                              kept ? "The run keeps the splits that it began with; start a new one with --out"
                                   : remedy_for(record.shared().folds)));
  }
  return leaks;
}

}  // namespace cleanfold::planning
