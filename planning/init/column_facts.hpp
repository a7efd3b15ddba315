#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold {

/// What the cells of a column suggest of its use.
struct ColumnFacts {
  std::size_t index = 0;
  std::string name;
  std::size_t rows = 0;
  std::size_t filled = 0;
  std::size_t distinct = 0;
  std::size_t rare = 0;                // of the distinct values, those too rare to be in every fold
  std::vector<std::string> commonest;  // a few values
  bool numeric = false;
  bool whole = false;    // every number is
  bool flags = false;    // only 0 and 1, or other ways to say no and yes
  bool running = false;  // counts the rows
  bool lists = false;    // as in "Edema|Mass"
  bool paths = false;
  bool found = false;  // most of the paths that were tried exist

  bool full() const { return filled == rows; }
  bool unique() const { return distinct == rows; }
  bool continuous() const { return numeric && distinct > 2 && (!whole || distinct > 20); }
  /// Whether there are few values and most of them recur enough to be learnt.
  bool has_classes() const { return distinct >= 2 && !continuous() && !paths && 2 * rare < distinct; }
  /// Whether the name is one of `words`, which are set off by spaces, but for its case, "_" and the like.
  bool is_named(std::string_view words) const;
  /// Whether the name has one of them as a word.
  bool mentions(std::string_view words) const;
};

using Columns = std::vector<ColumnFacts>;

/// Of each column that has a name. Paths start from `folder`.
Columns survey_columns(const Table& table, const fs::path& folder);

/// Whether they look like features that were measured on images, as in radiomics, which often come without
/// them.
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

}  // namespace cleanfold
