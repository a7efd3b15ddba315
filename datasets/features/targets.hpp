#pragma once

#include "datasets/dataset.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold {

/// 1 or 0 for a cell that says yes or no.
std::optional<double> read_flag(std::string_view cell);
/// What sets off the labels in a column of lists, if any cell has two.
std::optional<char> find_separator(const Table& table, std::size_t column);
std::vector<std::string> split_list(std::string_view cell, char separator);

/// Sets the classes, and the labels or targets, of the dataset's samples from the label columns. With
/// data.missing = "ignore", a target that a cell does not give becomes NaN. Masks are left to read_masks().
void read_targets(const Table& table, const Roles& roles, const Settings::Data& data, Dataset& dataset,
                  Problems& problems);

}  // namespace cleanfold
