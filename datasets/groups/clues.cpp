#include "datasets/groups/clues.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/random.hpp"
#include "base/text.hpp"
#include "datasets/groups/path_clues.hpp"
#include "datasets/groups/words.hpp"
#include "datasets/layouts/derived_groups.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

std::size_t count_subjects(const Names& subjects) {
  std::unordered_set<std::string_view> distinct(subjects.begin(), subjects.end());
  distinct.erase("");
  return distinct.size();
}

// A sample without a subject counts as a group of its own.
std::size_t count_groups(const Names& subjects) {
  return count_subjects(subjects) + std::ranges::count(subjects, "");
}

// Whether the pattern `text` gives every sample a group, and exactly one separate group to each subject.
bool captures(const std::string& text, const Names& subjects, const Names& ids, const Names& paths) {
  const GroupPattern pattern(text);
  std::unordered_map<std::string_view, std::string> group_of;
  std::unordered_set<std::string> groups;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const std::string group = pattern.group_of(ids.empty() ? "" : ids[row], paths.empty() ? "" : paths[row]);
    if (group.empty()) return false;
    if (subjects[row].empty()) continue;
    const auto [entry, is_new] = group_of.try_emplace(subjects[row], group);
    if (is_new ? !groups.insert(group).second : entry->second != group) return false;
  }
  return true;
}

// The simplest variant of the clue's pattern that passes captures(); empty if none does.
std::string working_pattern(const PathClue& clue, const Names& ids, const Names& paths) {
  const bool complete = std::ranges::count(clue.subjects, "") == 0;
  // The guards keep the pattern from matching inside a longer word, or in an id instead of the path.
  for (const char* guard : {"", "(?<![A-Za-z])", "/"}) {
    std::string pattern = guard + clue.pattern;
    if (!clue.second_pattern.empty()) pattern += "|.*?" + clue.second_pattern;
    if (!complete) pattern += "|(.+)";
    if (!complete || !clue.second_pattern.empty()) pattern.insert(0, ".*?");
    if (captures(pattern, clue.subjects, ids, paths)) return pattern;
  }
  return "";
}

// Adds a second pattern for names without a subject: one class may use "person7_1" and another "IM-0115-2".
PathClue with_the_rest(PathClue clue, const Names& names) {
  Names rest;
  for (std::size_t row = 0; row < names.size(); ++row) {
    if (clue.subjects[row].empty()) rest.push_back(names[row]);
  }
  const auto other = rest.empty() ? std::nullopt : unnamed_subjects(rest, {});
  if (!other) return clue;
  auto next = other->subjects.begin();
  for (std::string& subject : clue.subjects) {
    if (subject.empty()) subject = *next++;
  }
  clue.second_pattern = other->pattern;
  return clue;
}

std::optional<PathClue> subjects_in(const Names& names, const tasks::Samples& samples) {
  if (names.empty()) return std::nullopt;
  auto named = named_subjects(names, samples, fmt::format("{}case animal pt", person_words));
  if (named && named->certainty != Certainty::possible) return with_the_rest(*std::move(named), names);
  if (auto unnamed = unnamed_subjects(names, samples)) return unnamed;
  // Try "p" last, since "p3" may also be a page or a patch.
  return named ? named : named_subjects(names, samples, "p");
}

void add_path_clues(const Dataset& data, std::vector<SubjectClue>& clues) {
  const Names none;
  const Names& ids = data.has_id_column ? data.samples.ids : none;
  for (const auto& [names, noun] : {std::pair(&ids, "ids"), {&data.paths, "paths"}}) {
    if (auto clue = subjects_in(*names, data.samples)) {
      const std::string pattern = working_pattern(*clue, ids, data.paths);
      clues.push_back({.certainty = clue->certainty,
                       .subjects = std::move(clue->subjects),
                       .finding = fmt::format("the {} look like those of several samples of a patient", noun),
                       .group_pattern = pattern});
    }
  }
}

// A clue from a column of unique names, such as "patient07_visit2", that could serve as data.id.
std::optional<SubjectClue> names_clue(const tasks::Column& column, const Dataset& data) {
  const bool holds_names = mentions(column.name, " file filename id name recording sample ");
  if (data.has_id_column || !(holds_names || mentions(column.cells[0], person_words)) ||
      count_subjects(column.cells) < column.cells.size())
    return std::nullopt;
  auto clue = holds_names ? subjects_in(column.cells, data.samples)
                          : named_subjects(column.cells, data.samples, person_words);
  if (!clue) return std::nullopt;
  const std::string pattern = working_pattern(*clue, column.cells, data.paths);
  return SubjectClue{
      .certainty = clue->certainty,
      .subjects = std::move(clue->subjects),
      .finding = fmt::format("column {} names several samples of a patient", in_quotes(column.name)),
      .group_pattern = pattern,
      .id = pattern.empty() ? "" : column.name};
}

std::optional<SubjectClue> dicom_clue(Names patients) {
  if (count_groups(patients) == patients.size()) return std::nullopt;
  // A single id for all samples more often comes from an anonymiser than from one patient.
  const bool single = count_subjects(patients) == 1 && 2 * count_groups(patients) <= patients.size();
  const bool usable = !single && std::ranges::count(patients, "") == 0;
  return SubjectClue{.certainty = single ? Certainty::possible : Certainty::person,
                     .subjects = std::move(patients),
                     .finding = "samples share a DICOM patient id",
                     .group = usable ? std::string(dicom_patient_group) : ""};
}

}  // namespace

bool subjects_are_labels(const Names& subjects, const tasks::Samples& samples) {
  const bool has_one_target = samples.task->has_units && samples.targets.size() == subjects.size();
  if (samples.labels.empty() && !has_one_target) return false;
  std::map<int, std::string_view> subject_of;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const std::string& subject = subjects[row];
    if (subject.empty()) continue;
    const bool fits = has_one_target
                          ? read_number(subject).with_point == samples.targets[row]
                          : subject_of.emplace(samples.labels[row], subject).first->second == subject;
    if (!fits) return false;
  }
  return true;
}

std::optional<double> label_spread(const Names& subjects, const tasks::Samples& samples) {
  if (samples.labels.empty() && samples.targets.empty()) return std::nullopt;
  const std::size_t width = samples.targets.size() / subjects.size();
  const auto distance = [&](std::size_t a, std::size_t b) {
    double sum = !samples.labels.empty() && samples.labels[a] != samples.labels[b] ? 1 : 0;
    for (std::size_t i = 0; i < width; ++i) {
      const double difference = samples.targets[a * width + i] - samples.targets[b * width + i];
      if (!std::isnan(difference)) sum += std::abs(difference);
    }
    return sum;
  };
  constexpr int draws = 20;
  Random random(0);
  double within = 0;
  double by_chance = 0;
  std::unordered_map<std::string_view, std::size_t> last_row;
  for (std::size_t row = 0; row < subjects.size(); ++row) {
    const std::size_t other = std::exchange(last_row.try_emplace(subjects[row], row).first->second, row);
    if (subjects[row].empty() || other == row) continue;
    within += distance(row, other);
    for (int i = 0; i < draws; ++i) by_chance += distance(row, random.below(subjects.size())) / draws;
  }
  return by_chance > 0 ? std::optional(within / by_chance) : std::nullopt;
}

std::vector<SubjectClue> find_subject_clues(const Dataset& data, const settings::Settings& settings) {
  std::vector<SubjectClue> clues;
  if (settings.data.group.declined) return clues;
  for (const tasks::Column& column : data.other_columns) {
    auto clue = column_clue(column);
    if (!clue) clue = names_clue(column, data);
    if (!clue && data.features.empty()) {
      clue = numbering_clue(column);
      if (clue && label_spread(clue->subjects, data.samples).value_or(1) > 0.1) continue;
    }
    if (!clue || subjects_are_labels(clue->subjects, data.samples)) continue;
    if (clue->may_be_a_code && label_spread(clue->subjects, data.samples).value_or(0) > 0.5)
      clue->certainty = Certainty::possible;
    clues.push_back(*std::move(clue));
  }
  if (auto clue = dicom_clue(data.dicom_patients)) clues.push_back(*std::move(clue));
  add_path_clues(data, clues);
  // Among equally certain clues, prefer the fewest groups: they contain the others, as a patient has studies.
  std::ranges::stable_sort(clues, {}, [](const SubjectClue& clue) {
    return std::tuple(clue.certainty == Certainty::possible, clue.group.empty() && clue.group_pattern.empty(),
                      -static_cast<int>(clue.certainty), count_groups(clue.subjects));
  });
  return clues;
}

}  // namespace cleanfold::datasets
