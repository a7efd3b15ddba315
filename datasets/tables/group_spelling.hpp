#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold::datasets {

/// Normalizes a group's name, so that spellings of one patient's id become equal. It ignores:
/// - case, spaces and the encoding of accents;
/// - leading zeros, and a "-" or "_" beside a letter;
/// - the format of a number: 7, 7.0 or 7.0E+00.
std::string normalize_group(std::string_view group);

/// Computes Samples::first_of_group by normalize_group(). A blank name is never joined with another.
std::vector<int> join_spellings(const std::vector<std::string>& groups);

/// Warns of the spellings that were joined. `where` names their column.
void warn_of_spellings(const std::string& where, const std::vector<std::string>& groups,
                       const std::vector<int>& first_of_group, Problems& problems);

/// An error message if the column has ids like 1.23457E+11 that may have lost digits, else nothing.
std::string describe_lost_digits(const Table& table, std::size_t column);

}  // namespace cleanfold::datasets
