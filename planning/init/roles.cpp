#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/groups/clues.hpp"
#include "datasets/layouts/derived_groups.hpp"
#include "datasets/tables/categories.hpp"
#include "datasets/tables/path_pattern.hpp"
#include "datasets/tables/spelling.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view mask_words =
    "mask masks seg segs segmentation label labels annotation annotations gt truth target";

constexpr const char* divides_groups =
    "not used, as it puts a group in several folds, which inflates the score";

constexpr const char* has_blanks = "fill in its empty cells, and then use it";

bool holds_masks(const ColumnFacts& column) {
  // Ignore placeholders: in "{label}/{file}", "label" names a column of classes and does not mean masks.
  std::string name = column.name;
  for (const std::string& inner : datasets::columns_named_by(name)) {
    if (const std::size_t at = name.find('{' + inner); at != std::string::npos)
      name.erase(at, inner.size() + 1);
  }
  return ColumnFacts{.name = name}.mentions(mask_words);
}

// The same test as `check` applies, so that the two never disagree.
bool looks_like_patients(const datasets::Table& table, const ColumnFacts& column) {
  if (column.unique() || column.mentions("label class target category")) return false;
  // Cases that only the labels can decide are left to guess_subjects().
  const auto clue = datasets::column_clue(table.column(column.index));
  return clue && !clue->may_be_a_code;
}

bool names_each_sample(const ColumnFacts& column) {
  if (!column.unique()) return false;
  return column.running || (datasets::names_an_identifier(column.name) && (column.whole || !column.numeric));
}

bool is_free_text(const datasets::Table& table, std::size_t column) {
  Problems problems;
  datasets::ProblemList refused(problems, "", "");
  return datasets::holds_text(table, column, datasets::NumberColumns(table, {column}).survey(column)) &&
         !datasets::read_categories(table, column, false, refused, problems);
}

// Whether the rows of each group lie in one of the `parts`. A blank is no group.
bool keeps_whole(const std::vector<std::string>& parts, const std::vector<std::string>& groups) {
  std::map<std::string_view, std::string_view> part_of;
  for (std::size_t row = 0; row < parts.size(); ++row) {
    if (!groups[row].empty() && part_of.emplace(groups[row], parts[row]).first->second != parts[row])
      return false;
  }
  return true;
}

void guess_folds(const datasets::Table& table, const Columns& folds, const Columns& groups, Draft& draft) {
  if (folds.empty()) return;
  const ColumnFacts& fold = folds.front();
  if (!fold.full()) {
    draft.suggest("folds.column", fold.name, "not used, as some rows have no fold");
  } else if (!groups.empty() &&
             !keeps_whole(table.column(fold.index).cells, table.column(groups.front().index).cells)) {
    draft.suggest("folds.column", fold.name, divides_groups);
  } else {
    draft.set("folds.column", fold.name,
              fmt::format("guess: your own {} folds; remove it to have them drawn", fold.distinct));
  }
}

void guess_group(const Columns& groups, const Columns& rest, Draft& draft) {
  if (!groups.empty() && !groups.front().full()) {
    draft.suggest("data.group", groups.front().name, has_blanks);
    return;
  }
  if (!groups.empty()) {
    const Columns others(groups.begin() + 1, groups.end());
    draft.set("data.group", groups.front().name,
              fmt::format("guess: {} groups, none of which is on both sides of a split{}",
                          groups.front().distinct, others.empty() ? "" : "; or " + list_names(others)));
    return;
  }
  const auto repeats = std::ranges::find_if(rest, [](const ColumnFacts& column) {
    return !column.numeric && column.full() && !column.unique() && column.distinct >= 20 &&
           2 * column.rare > column.distinct;
  });
  if (repeats == rest.end()) return;
  draft.suggest("data.group", repeats->name,
                fmt::format("{} values in {} rows; use it if the samples of one are alike", repeats->distinct,
                            repeats->rows));
}

}  // namespace

std::optional<ColumnFacts> guess_files(Columns& columns, Draft& draft) {
  if (std::ranges::none_of(columns, &ColumnFacts::found) && has_measurements(columns)) return std::nullopt;
  Columns files = take_columns(columns, [](const ColumnFacts& column) { return column.paths; });
  if (files.empty()) return std::nullopt;
  // A column such as "original_filename" names files that are not here.
  if (std::ranges::any_of(files, &ColumnFacts::found)) std::erase_if(files, std::not_fn(&ColumnFacts::found));
  const Columns masks =
      std::ranges::all_of(files, holds_masks) ? Columns() : take_columns(files, holds_masks);
  const Columns others(files.begin() + 1, files.end());
  draft.set("data.input", files.front().name,
            others.empty() ? "where the files are" : "guess; or " + list_names(others));
  if (!masks.empty()) {
    const Columns classes = take_columns(columns, [](const ColumnFacts& column) {
      return column.has_classes() && column.is_named("label class diagnosis");
    });
    draft.set("data.task", "segmentation",
              "guess: a second column of files is named like masks" +
                  (classes.empty() ? "" : "; or classify by " + list_names(classes)));
    draft.set("data.label", masks.front().name,
              "each value in the masks is a class; data.classes names or joins them");
  }
  return files.front();
}

Columns guess_identities(const datasets::Table& table, Columns& columns, Draft& draft) {
  Columns groups =
      take_columns(columns, [&](const ColumnFacts& column) { return looks_like_patients(table, column); });
  // Prefer the coarsest grouping, which contains the others, as a patient contains studies.
  std::ranges::stable_sort(groups, {}, [&](const ColumnFacts& column) {
    const datasets::Certainty certainty = datasets::column_clue(table.column(column.index))->certainty;
    return std::tuple(-static_cast<int>(certainty), !column.full(), column.distinct);
  });
  const Columns folds = take_columns(columns, [](const ColumnFacts& column) {
    return column.is_named("fold kfold cvfold foldid foldidx foldindex") && column.distinct >= 2;
  });
  const Columns ids = take_columns(columns, names_each_sample);
  guess_group(groups, columns, draft);
  guess_folds(table, folds, groups, draft);
  if (!ids.empty()) draft.set("data.id", ids.front().name, "guess: it names each sample");

  const settings::Settings chosen = draft.settings();
  Columns unused;
  for (const Columns& kind : {groups, folds, ids}) {
    std::ranges::copy_if(kind, std::back_inserter(unused), [&](const ColumnFacts& column) {
      return column.name != chosen.data.group.column && column.name != chosen.folds.column &&
             column.name != chosen.data.id;
    });
  }
  return unused;
}

void guess_subjects(const datasets::Dataset& data, Draft& draft) {
  const settings::Settings settings = draft.settings();
  const std::vector<datasets::SubjectClue> clues = datasets::find_subject_clues(data, settings);
  if (clues.empty()) return;
  const datasets::SubjectClue& clue = clues.front();
  const bool by_pattern = !clue.group_pattern.empty();
  const bool outranks =
      settings.data.group.column.empty() || (clue.certainty == datasets::Certainty::person &&
                                             (by_pattern || clue.group == datasets::dicom_patient_group) &&
                                             !keeps_whole(data.samples.groups, clue.subjects));
  if (!outranks || (!by_pattern && clue.group.empty())) return;
  const std::string key = by_pattern ? "data.group_pattern" : "data.group";
  const std::string value = by_pattern ? clue.group_pattern : clue.group;
  std::set<std::string_view> subjects(clue.subjects.begin(), clue.subjects.end());
  if (subjects.erase("") > 0 && !by_pattern) return;  // see has_blanks
  const std::string found =
      fmt::format("{} subjects, such as {}", subjects.size(), datasets::in_quotes(*subjects.begin()));
  if (clue.certainty == datasets::Certainty::possible) {
    draft.suggest(key, value, found + "; use it if the samples of one are alike");
    return;
  }
  draft.withdraw("data.group", "not used, as it divides patients");
  draft.set(key, value, fmt::format("guess: {}, none of which is on both sides of a split", found));
  if (!clue.id.empty()) draft.set("data.id", clue.id, "guess: it names each sample");
  if (keeps_whole(data.supplied_folds, clue.subjects)) return;
  draft.withdraw("folds.column", divides_groups);
  std::vector<std::string> ignored = settings.data.ignore;
  ignored.push_back(settings.folds.column.empty() ? "fold" : settings.folds.column);
  draft.set("data.ignore", ignored, "guess: these are no features, and new folds are drawn");
}

void guess_features(const datasets::Table& table, Columns& columns, Columns unused, Draft& draft) {
  const Columns unfit = take_columns(columns, [&](const ColumnFacts& column) {
    return column.filled == 0 || column.is_named("split subset partition") ||
           (!column.numeric && is_free_text(table, column.index));
  });
  unused.insert(unused.end(), unfit.begin(), unfit.end());
  if (unused.empty()) return;
  std::ranges::sort(unused, {}, &ColumnFacts::index);
  std::vector<std::string> names;
  for (const ColumnFacts& column : unused) names.push_back(column.name);
  draft.set("data.ignore", names, "guess: ids, splits, free text and empty columns are no features");
}

}  // namespace cleanfold::planning
