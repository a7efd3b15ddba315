#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold::planning {

/// Statistics of a column's cells, for guessing its role.
struct ColumnFacts {
  std::size_t index = 0;
  std::string name;
  std::size_t rows = 0;
  std::size_t filled = 0;
  std::size_t distinct = 0;
  std::size_t rare = 0;                // how many distinct values are too rare to be in every fold
  std::vector<std::string> commonest;  // a few values
  bool numeric = false;
  bool whole = false;    // every number is an integer
  bool flags = false;    // only 0 and 1, or other ways to say no and yes
  bool running = false;  // a running row number
  bool lists = false;    // as in "Edema|Mass"
  bool paths = false;
  bool found = false;  // most of the paths that were tried exist

  bool full() const { return filled == rows; }
  bool unique() const { return distinct == rows; }
  bool continuous() const { return numeric && distinct > 2 && (!whole || distinct > 20); }
  /// Whether the column has few distinct values, and most of them are frequent enough to be learnt.
  bool has_classes() const { return distinct >= 2 && !continuous() && !paths && 2 * rare < distinct; }
  /// Whether the name is one of the space-separated `words`, ignoring letter case, "_" and the like.
  bool is_named(std::string_view words) const;
  /// Whether the name contains one of `words` as a whole word.
  bool mentions(std::string_view words) const;
};

using Columns = std::vector<ColumnFacts>;

/// The facts of each column that has a name. Paths are relative to `folder`.
Columns survey_columns(const datasets::Table& table, const fs::path& folder);

/// Whether the columns look like features measured on images, as in radiomics. Such tables often come without
/// the images.
bool has_measurements(const Columns& columns);

/// `"a", "b" and 3 more`.
std::string list_names(const Columns& columns);

/// Removes the columns for which `wanted` holds, and returns them.
Columns take_columns(Columns& columns, const auto& wanted) {
  Columns taken;
  std::erase_if(columns, [&](const ColumnFacts& column) {
    if (wanted(column)) taken.push_back(column);
    return !taken.empty() && taken.back().index == column.index;
  });
  return taken;
}

}  // namespace cleanfold::planning
