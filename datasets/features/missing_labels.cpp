#include "datasets/features/missing_labels.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/features/targets.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/class_names.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

bool is_unknown_class(std::string_view cell) {
  return is_missing(cell) || lower(cell) == "uncertain" || lower(cell) == "unknown";
}

// -1 means "uncertain" only in a column that has both yes and no. Elsewhere it is a class.
bool has_yes_and_no(const Table& table, std::size_t column) {
  std::set<std::optional<double>> flags;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!is_unknown_flag(table.cell(row, column))) flags.insert(read_flag(table.cell(row, column)));
  }
  return flags == std::set<std::optional<double>>{0, 1};
}

auto test_for_unknown(const Table& table, const std::vector<std::size_t>& columns,
                      const settings::Settings::Data& data) {
  switch (data.task->target) {
    case tasks::Target::one_class:
      if (data.task->is_ordered) {
        const bool excludes_minus_one = !data.order.names.empty() && class_named(data.order.names, "-1") < 0;
        return excludes_minus_one ? is_unknown_flag : is_unknown_class;
      }
      [[fallthrough]];
    case tasks::Target::mask:
      return has_yes_and_no(table, columns.front()) ? is_unknown_flag : is_unknown_class;
    case tasks::Target::label_set:  // in a column of lists, an empty cell says that no label applies
      return columns.size() > 1 ? is_unknown_flag : is_missing_marker;
    case tasks::Target::numbers:
      return is_missing_number;
  }
  throw std::logic_error("no such kind of target");
}

}  // namespace

bool is_unknown_flag(std::string_view cell) {
  const auto [point, comma] = read_number(cell);
  return is_missing_number(cell) || is_unknown_class(cell) || point == -1 || comma == -1;
}

std::vector<int> rows_with_labels(const Table& table, const Roles& roles,
                                  const settings::Settings::Data& data) {
  const std::vector<std::size_t> columns = roles.labels();
  const auto is_unknown = test_for_unknown(table, columns, data);
  std::vector<int> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (!std::ranges::all_of(columns,
                             [&](std::size_t column) { return is_unknown(table.cell(row, column)); }))
      rows.push_back(static_cast<int>(row));
  }
  return rows;
}

}  // namespace cleanfold::datasets
