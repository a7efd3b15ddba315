#include "planning/init/column_facts.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/spelling.hpp"
#include "settings/settings.hpp"

namespace cleanfold::planning {
namespace {

using Counts = std::map<std::string_view, std::size_t>;

constexpr std::size_t paths_tried = 8;

bool has_word(std::string_view words, std::string_view word) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

std::optional<double> number_in(std::string_view cell) {
  const datasets::NumberReadings readings = datasets::read_number(cell);
  return cell.find(',') != std::string_view::npos && readings.with_comma ? readings.with_comma
                                                                         : readings.with_point;
}

void survey_numbers(const Counts& counts, ColumnFacts& facts) {
  std::size_t numbers = 0;
  facts.whole = true;
  facts.flags = counts.size() <= 2;
  for (const auto& [cell, count] : counts) {
    const auto value = number_in(cell);
    if (value) numbers += count;
    facts.whole = facts.whole && (!value || *value == std::floor(*value));
    facts.flags = facts.flags && (value == 0.0 || value == 1.0 || has_word("yes no true false", lower(cell)));
  }
  // A column with over 90% numbers is numeric. Its few words are mistakes, which `check` reports.
  facts.numeric = 10 * numbers > 9 * facts.filled;
}

bool counts_rows(const datasets::Table& table, std::size_t column) {
  const int start = table.cell(0, column) == "0" ? 0 : 1;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, column) != std::to_string(row + start)) return false;
  }
  return true;
}

// A class name may also be a folder's name, so a column with many repeated values does not count as paths.
void survey_paths(const Counts& counts, const fs::path& folder, ColumnFacts& facts) {
  if (2 * facts.distinct <= facts.filled) return;
  std::size_t tried = 0;
  std::size_t named = 0;
  std::size_t found = 0;
  for (auto entry = counts.begin(); entry != counts.end() && tried < paths_tried; ++entry, ++tried) {
    std::string path(entry->first);
    std::ranges::replace(path, '\\', '/');
    std::error_code ignored;
    named += datasets::sample_ending(path) > 0 ? 1 : 0;
    found += fs::exists(folder / path, ignored) ? 1 : 0;
  }
  facts.found = 2 * found > tried;
  facts.paths = facts.found || 2 * named > tried;
}

ColumnFacts survey_column(const datasets::Table& table, std::size_t column, const fs::path& folder,
                          std::size_t folds) {
  ColumnFacts facts{.index = column, .name = table.names()[column], .rows = table.rows()};
  Counts counts;
  for (std::size_t row = 0; row < table.rows(); ++row) ++counts[table.cell(row, column)];
  std::erase_if(counts, [](const auto& entry) { return datasets::is_missing(entry.first); });
  std::vector<std::pair<std::string_view, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second; });
  std::size_t lists = 0;
  for (const auto& [cell, count] : ranked) {
    facts.filled += count;
    facts.rare += count < folds ? 1 : 0;
    if (cell.find_first_of("|;") != cell.npos || cell.starts_with("['") || cell.starts_with("[\""))
      lists += count;
    if (facts.commonest.size() < 4) facts.commonest.emplace_back(cell);
  }
  facts.distinct = counts.size();
  facts.lists = lists > 1 && 50 * lists > facts.filled;
  survey_numbers(counts, facts);
  survey_paths(counts, folder, facts);
  facts.running = counts_rows(table, column);
  return facts;
}

}  // namespace

bool ColumnFacts::is_named(std::string_view words) const {
  return has_word(words, datasets::normalize_name(name));
}

bool ColumnFacts::mentions(std::string_view words) const {
  std::string spaced;
  unsigned char before = ' ';
  for (const unsigned char c : name) {
    if (std::isupper(c) != 0 && std::islower(before) != 0) spaced += ' ';
    spaced += std::isalpha(c) != 0 ? static_cast<char>(c) : ' ';
    before = c;
  }
  return std::ranges::any_of(split(lower(spaced), ' '),
                             [&](const std::string& word) { return has_word(words, word); });
}

Columns survey_columns(const datasets::Table& table, const fs::path& folder) {
  const std::size_t folds = settings::default_settings().folds.k;
  Columns columns;
  for (std::size_t column = 0; column < table.names().size(); ++column) {
    const std::string& name = table.names()[column];
    if (!name.empty() && !lower(name).starts_with("unnamed: "))
      columns.push_back(survey_column(table, column, folder, folds));
  }
  return columns;
}

bool has_measurements(const Columns& columns) {
  return std::ranges::count_if(columns, &ColumnFacts::continuous) >= 5;
}

std::string list_names(const Columns& columns) {
  std::vector<std::string> names;
  for (const ColumnFacts& column : columns) names.push_back(datasets::in_quotes(column.name));
  return list_some(names, 5);
}

}  // namespace cleanfold::planning
