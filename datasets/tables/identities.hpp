#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/columns.hpp"
#include "datasets/tables/group_spelling.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::datasets {

/// The ids of the samples: the id column, else the input paths, else the row numbers from 0. Ids are text:
/// 007 is not 7. A blank or repeated id is an error.
std::vector<std::string> read_ids(const Table& table, const Roles& roles, Problems& problems);

/// Sets the groups as they are written, and joins similar spellings into one group, with a warning.
void read_groups(const Table& table, std::size_t column, tasks::Samples& samples, Problems& problems);

/// The cells of a column, with an error for each blank cell. `what` names a cell in messages: "a group".
std::vector<std::string> read_filled(const Table& table, std::size_t column, std::string_view what,
                                     Problems& problems);

}  // namespace cleanfold::datasets
