#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/problem_list.hpp"

namespace cleanfold::datasets {

/// A column of text, encoded as category indices.
struct Categories {
  std::vector<std::string> names;  // in natural order
  std::vector<float> codes;        // for each row, an index into `names`, or NaN
};

/// Warns of `names` that are equal after normalize_loosely().
void warn_of_look_alikes(const std::string& where, const std::vector<std::string>& names, Problems& problems);

/// Whether a column is text, rather than numbers with some stray words.
bool holds_text(const Table& table, std::size_t column, const ColumnStats& survey);

/// Spellings that differ only in case or spaces are one category, with a warning. A column of ids or free
/// text is reported to `refused` instead. An id-like column name is ignored if it is `listed` in
/// data.features.
std::optional<Categories> read_categories(const Table& table, std::size_t column, bool listed,
                                          ProblemList& refused, Problems& problems);

}  // namespace cleanfold::datasets
