#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datasets/tables/table.hpp"

namespace cleanfold {

/// The decimal marks seen in cells that can be read in only one way.
struct Marks {
  bool point = false;
  bool comma = false;

  bool any() const { return point || comma; }
};

/// What the cells of a column are. `true` and `false` count as numbers, and missing values as neither.
struct Survey {
  Marks marks;
  std::size_t numbers = 0;
  std::size_t texts = 0;
};

/// Whether a cell is empty or marks a missing value. Among numbers, "-", "." and "none" do too.
bool is_missing(std::string_view cell);
bool is_missing_number(std::string_view cell);
bool is_number(std::string_view cell);

/// Reads some columns of a table as numbers. Whether "1,234" has a decimal mark is settled by the other
/// cells of its column, else by those of all these columns, else by the file's delimiter.
class NumberColumns {
 public:
  NumberColumns(const Table& table, const std::vector<std::size_t>& columns);

  const Survey& survey(std::size_t column) const { return surveys_[column]; }
  /// Nothing unless the cell is one number, which float32 can hold.
  std::optional<double> value(std::size_t row, std::size_t column) const;
  /// Why a cell has no value(), with its place. `remedy` follows "correct it, ".
  std::string fault(std::size_t row, std::size_t column, std::string_view remedy) const;

 private:
  std::optional<double> settle(std::size_t row, std::size_t column) const;

  const Table& table_;
  std::vector<Survey> surveys_;
  Marks marks_;
};

}  // namespace cleanfold
