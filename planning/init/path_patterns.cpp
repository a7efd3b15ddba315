#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/text.hpp"
#include "datasets/layouts/folder.hpp"
#include "datasets/tables/path_pattern.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

using Paths = std::set<std::string>;

// Limits on the search, because the table may lie in a large home directory.
constexpr std::size_t most_entries = 2'000'000;
constexpr std::size_t most_levels = 4;
constexpr std::size_t most_patterns = 50;
constexpr std::size_t rows_tried = 40;

// Finds files with an image or scan extension, and the folders that hold DICOM files.
Paths samples_below(const fs::path& root) {
  Paths found;
  std::size_t entries = 0;
  for (std::deque<std::string> folders{""}; !folders.empty() && entries < most_entries; folders.pop_front()) {
    const std::string folder = folders.front();
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(root / folder, unreadable)) {
      const std::string path = folder + entry.path().filename().string();
      ++entries;
      if (datasets::is_hidden(entry.path())) continue;
      if (datasets::sample_ending(path) > 0) {
        found.insert(path);
        if (!folder.empty() && lower(path).ends_with(".dcm"))
          found.insert(folder.substr(0, folder.size() - 1));
      } else if (std::cmp_less(std::ranges::count(path, '/'), most_levels) &&
                 entry.is_directory(unreadable)) {
        folders.push_back(path + '/');
      }
    }
  }
  return found;
}

// Replaces the last occurrence of `cell` in `path` by "{name}". The occurrence may be padded with zeros.
std::optional<std::string> with_placeholder(const std::string& path, std::string_view cell,
                                            const std::string& name) {
  for (std::size_t at = path.rfind(cell); at != std::string::npos;
       at = at > 0 ? path.rfind(cell, at - 1) : std::string::npos) {
    const std::size_t end = at + cell.size();
    std::size_t start = at;
    while (is_digit(cell.front()) && start > 0 && path[start - 1] == '0') --start;
    if ((is_digit(cell.front()) && start > 0 && is_digit(path[start - 1])) ||
        (is_digit(cell.back()) && is_digit(path[end])))
      continue;
    return fmt::format("{}{{{}{}}}{}", path.substr(0, start), name,
                       start < at ? fmt::format(":0{}", end - start) : "", path.substr(end));
  }
  return std::nullopt;
}

// Derives patterns from the paths that contain the column's shortest cell, because that cell reveals any
// padding. A folder named like another cell of the row, such as its class, becomes that column's placeholder.
Paths patterns_for(const datasets::Table& table, const ColumnFacts& column, const Paths& samples) {
  std::size_t row = 0;
  for (std::size_t other = 0; other < table.rows(); ++other) {
    if (table.cell(other, column.index).size() < table.cell(row, column.index).size()) row = other;
  }
  Paths patterns;
  for (const std::string& path : samples) {
    if (patterns.size() >= most_patterns) break;
    auto pattern = with_placeholder(path, table.cell(row, column.index), column.name);
    if (!pattern) continue;
    for (std::size_t other = 0; other < table.names().size(); ++other) {
      const std::string folder = fmt::format("/{}/", table.cell(row, other));
      if (const std::size_t at = ('/' + *pattern).find(folder); at != std::string::npos)
        pattern->replace(at, folder.size() - 2, '{' + table.names()[other] + '}');
    }
    patterns.insert(*pattern);
  }
  return patterns;
}

bool finds_samples(datasets::Table some, const std::string& pattern, const Paths& samples) {
  Problems unfit;
  if (!datasets::add_path_column(some, pattern, "", unfit)) return false;
  const std::size_t found =
      std::ranges::count_if(some.column(some.names().size() - 1).cells,
                            [&](const std::string& path) { return samples.contains(path); });
  return 10 * found >= 9 * some.rows();
}

}  // namespace

datasets::Table with_found_paths(datasets::Table table, const fs::path& folder) {
  Columns columns = survey_columns(table, folder);
  if (std::ranges::any_of(columns, &ColumnFacts::found) || has_measurements(columns)) return table;
  std::erase_if(
      columns, [](const ColumnFacts& column) { return !column.unique() || !column.full() || !column.whole; });
  const Paths samples = columns.empty() ? Paths() : samples_below(folder);
  std::vector<int> rows;
  const std::size_t count = std::min(table.rows(), rows_tried);
  for (std::size_t i = 0; i < count; ++i) rows.push_back(static_cast<int>(i * table.rows() / count));
  const datasets::Table some = table.select(rows);
  // Try running row numbers last: a column of names is stronger evidence.
  std::ranges::stable_sort(columns, {}, &ColumnFacts::running);
  for (const ColumnFacts& column : columns) {
    Paths patterns = patterns_for(table, column, samples);
    std::erase_if(patterns,
                  [&](const std::string& pattern) { return !finds_samples(some, pattern, samples); });
    // A DICOM series is one sample, so keep its folder and drop the patterns for its slices.
    for (const std::string& pattern : Paths(patterns))
      std::erase_if(patterns, [&](const std::string& other) { return other.starts_with(pattern + '/'); });
    Problems none;
    for (const std::string& pattern : patterns) datasets::add_path_column(table, pattern, "", none);
    if (!patterns.empty()) break;
  }
  return table;
}

}  // namespace cleanfold::planning
