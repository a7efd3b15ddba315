#include "datasets/tables/identities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/files.hpp"
#include "base/text.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {

std::vector<std::string> read_filled(const Table& table, std::size_t column, std::string_view what,
                                     Problems& problems) {
  std::vector<std::string> cells = table.column(column).cells;
  ProblemList blank(problems, table.source(), fmt::format("rows without {}", what));
  for (std::size_t row = 0; row < cells.size(); ++row) {
    // "NA" may be somebody's initials.
    if (!cells[row].empty() && (cells[row] == "NA" || !is_missing_marker(cells[row]))) continue;
    blank.add(fmt::format("{}: expected {}, found {}; fill it in or remove the row", table.where(row, column),
                          what, cells[row].empty() ? "an empty cell" : in_quotes(cells[row])));
  }
  return cells;
}

std::vector<std::string> read_ids(const Table& table, const Roles& roles, Problems& problems) {
  std::vector<std::string> ids;
  if (!roles.id && !roles.input) {
    for (std::size_t row = 0; row < table.rows(); ++row)
      ids.push_back(std::to_string(table.original_row(row)));
    return ids;
  }
  const std::size_t column = roles.id ? *roles.id : *roles.input;
  const bool paths = column == roles.input;
  ids = paths ? table.column(column).cells : read_filled(table, column, "an id", problems);
  std::unordered_map<std::string, std::size_t> first_row;
  ProblemList repeated(problems, table.source(), "repeated ids");
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (ids[row].empty()) continue;
    if (paths) std::ranges::replace(ids[row], '\\', '/');
    const auto [first, fresh] =
        first_row.emplace(paths ? fs::path(ids[row]).lexically_normal().string() : ids[row], row);
    if (fresh) continue;
    repeated.add(fmt::format(
        "{}: duplicate id {}, first on {}; {}", table.where(row, column), in_quotes(ids[row]),
        table.place(first->second),
        paths ? "list each file once" : "data.id must be unique (a patient's id belongs in data.group)"));
  }
  return ids;
}

void read_groups(const Table& table, std::size_t column, tasks::Samples& samples, Problems& problems) {
  samples.groups = read_filled(table, column, "a group", problems);
  // Merging two patients by mistake only unbalances the folds a little; splitting one patient would leak.
  samples.first_of_group = join_spellings(samples.groups);
  warn_of_spellings(table.where(column), samples.groups, samples.first_of_group, problems);
}

}  // namespace cleanfold::datasets
