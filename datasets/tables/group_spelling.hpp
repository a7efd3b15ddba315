#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold {

/// Equal for names that may be one patient's. They may differ in case, spaces, the encoding of accents,
/// leading zeros, a "-" or "_" beside a letter, and the way a number is written: 7, 7.0 or 7.0E+00.
std::string fold_group(std::string_view group);

/// See Samples::first_of_group. A blank name is joined with nothing.
std::vector<int> join_spellings(const std::vector<std::string>& groups);

/// Names the spellings that were joined. `where` is their column.
void warn_of_spellings(const std::string& where, const std::vector<std::string>& groups,
                       const std::vector<int>& first_of_group, Problems& problems);

/// An error message if the column has ids like 1.23457E+11 that may have lost digits, else nothing.
std::string describe_lost_digits(const Table& table, std::size_t column);

}  // namespace cleanfold
