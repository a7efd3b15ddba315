#pragma once

#include "datasets/tables/columns.hpp"
#include "tasks/task.hpp"

namespace cleanfold::datasets {

/// Whether a cell of a yes-or-no column is unknown: blank, a missing-value marker, or "uncertain" such as
/// CheXpert's -1.
bool is_unknown_flag(std::string_view cell);

/// For data.missing = "ignore": the rows that have a label, or at least one of several.
std::vector<int> rows_with_labels(const Table& table, const Roles& roles,
                                  const settings::Settings::Data& data);

}  // namespace cleanfold::datasets
