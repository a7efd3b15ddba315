#pragma once

#include "datasets/tables/columns.hpp"
#include "tasks/task.hpp"

namespace cleanfold {

/// Whether a cell of yes or no gives neither: it is blank, marks a missing value, or says "uncertain", as
/// CheXpert's -1 does.
bool is_unknown_flag(std::string_view cell);

/// For data.missing = "ignore": the rows that have a label, or at least one of several.
std::vector<int> rows_with_labels(const Table& table, const Roles& roles, Target target);

}  // namespace cleanfold
