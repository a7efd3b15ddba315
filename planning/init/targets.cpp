#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "datasets/tables/spelling.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

constexpr std::string_view label_words = "label labels class classes target y";
constexpr std::string_view outcome_words =
    "diagnosis dx outcome status category finding findings grade pathology disease condition malignant "
    "response survived score";
// Metadata that is recorded for every sample and is seldom the label.
constexpr std::string_view context_words =
    "sex gender site center centre hospital scanner manufacturer modality license licence source url doi "
    "split subset partition set date width height";

bool can_be_predicted(const ColumnFacts& column) {
  // Free text has semicolons too, but seldom repeats.
  const bool label_sets =
      column.lists && (2 * column.distinct <= column.filled || column.is_named(outcome_words));
  return column.has_classes() || column.continuous() || label_sets;
}

// A lower rank means that the column is more likely the label.
int rank_of(const ColumnFacts& column, bool with_files) {
  if (column.distinct < 2) return 9;
  if (column.is_named(label_words)) return 0;
  const bool recurs = 2 * column.distinct <= column.filled;
  if (column.mentions("label labels class target") && (recurs || column.numeric)) return 1;
  if (!can_be_predicted(column)) return column.is_named(outcome_words) ? 7 : 8;
  if (column.is_named(outcome_words)) return 2;
  if (!column.full() || column.mentions(context_words)) return 6;
  if (column.mentions(outcome_words) && !column.continuous()) return 3;
  return with_files && column.continuous() ? 5 : 4;
}

bool rows_have_several(const datasets::Table& table, const Columns& flags) {
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto is_set = [&](const ColumnFacts& column) {
      const std::string cell = lower(table.cell(row, column.index));
      return cell.starts_with('1') || cell == "yes" || cell == "true";
    };
    if (std::ranges::count_if(flags, is_set) > 1) return true;
  }
  return false;
}

// In a list of files, yes-or-no columns are findings. In a table of features, they need names like "label".
bool guess_flags(const datasets::Table& table, Columns& columns, bool with_files, Draft& draft) {
  Columns rest = columns;
  const Columns flags = take_columns(rest, [&](const ColumnFacts& column) {
    const int rank = rank_of(column, with_files);
    return column.flags && column.full() && (rank == 1 || (with_files && rank < 5));
  });
  const bool named =
      std::ranges::all_of(flags, [&](const ColumnFacts& column) { return rank_of(column, with_files) == 1; });
  const auto stands_out = [&](const ColumnFacts& column) { return rank_of(column, with_files) < 3; };
  if (flags.size() < 2 || !rows_have_several(table, flags)) return false;
  if (!named && std::ranges::any_of(columns, stands_out)) return false;
  std::vector<std::string> names;
  for (const ColumnFacts& column : flags) names.push_back(column.name);
  draft.set("data.task", "multilabel", "guess: several columns of yes or no");
  draft.set("data.label", names);
  columns = std::move(rest);
  return true;
}

std::string describe_values(const ColumnFacts& label) {
  if (label.continuous() || label.lists) return count_of(label.distinct, "different value");
  std::vector<std::string> names;
  for (const std::string& value : label.commonest)
    names.push_back(label.numeric ? value : datasets::in_quotes(value));
  std::ranges::sort(names, natural_less);
  return fmt::format("{} classes ({}{})", label.distinct, list_some(names),
                     label.distinct > names.size() ? ", ..." : "");
}

}  // namespace

void guess_targets(const datasets::Table& table, Columns& columns, Draft& draft) {
  const bool with_files = draft.has("data.input");
  const auto rank = [&](const ColumnFacts& column) { return rank_of(column, with_files); };
  Columns ranked = columns;
  // By custom, the label follows the path in a list of files, and comes last in a table of features.
  if (!with_files) std::ranges::reverse(ranked);
  std::ranges::stable_sort(ranked, {}, rank);
  if (ranked.empty() || rank(ranked.front()) > 7) {
    throw InputError(fmt::format(
        "{}: expected a column of classes or of numbers to predict, found {}; add one, or name it \"label\"",
        table.source(), ranked.empty() ? "none" : "only " + list_names(columns)));
  }
  if (rank(ranked.front()) > 0 && guess_flags(table, columns, with_files, draft)) return;

  const ColumnFacts label = ranked.front();
  take_columns(columns, [&](const ColumnFacts& column) { return column.index == label.index; });
  const Columns others = take_columns(ranked, [&](const ColumnFacts& column) {
    const bool likely = rank(column) < 4 || rank(column) == 7 ||
                        (rank(label) > 0 && column.has_classes() && !column.mentions(context_words));
    return column.index != label.index && likely;
  });
  draft.set("data.label", label.name,
            fmt::format("guess, by its {}: {}{}", rank(label) < 4 ? "name" : "place", describe_values(label),
                        others.empty() ? "" : "; or " + list_names(others)));
  if (label.continuous()) draft.set("data.task", "regression", "guess: the labels are numbers on a scale");
  if (label.lists) draft.set("data.task", "multilabel", "guess: the labels are lists");
}

}  // namespace cleanfold::planning
