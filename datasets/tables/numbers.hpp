#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/tables/table.hpp"

namespace cleanfold::datasets {

/// The decimal marks seen in unambiguous cells.
struct Marks {
  bool point = false;
  bool comma = false;

  bool any() const { return point || comma; }
};

/// Statistics on the cells of a column. `true` and `false` count as numbers; missing values are not counted.
struct ColumnStats {
  Marks marks;
  std::size_t numbers = 0;
  std::size_t texts = 0;
};

/// Whether a cell is empty or marks a missing value. is_missing_number() also accepts "-", "." and "none".
bool is_missing(std::string_view cell);
bool is_missing_number(std::string_view cell);
bool is_number(std::string_view cell);

/// Reads some columns of a table as numbers. Whether the comma in "1,234" is a decimal mark is decided by the
/// other cells of its column, else by the cells of all these columns, else by the file's delimiter.
class NumberColumns {
 public:
  NumberColumns(const Table& table, const std::vector<std::size_t>& columns);

  const ColumnStats& survey(std::size_t column) const { return surveys_[column]; }
  /// nullopt unless the cell is an unambiguous number that fits in float32.
  std::optional<double> value(std::size_t row, std::size_t column) const;
  /// The error message for a cell that has no value(), with its location. `remedy` follows "correct it, ".
  std::string fault(std::size_t row, std::size_t column, std::string_view remedy) const;

 private:
  std::optional<double> settle(std::size_t row, std::size_t column) const;

  const Table& table_;
  std::vector<ColumnStats> surveys_;
  Marks marks_;
};

}  // namespace cleanfold::datasets
