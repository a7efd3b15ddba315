#pragma once

#include "datasets/dataset.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold {

/// 1 or 0 for a cell that says yes or no.
std::optional<double> read_flag(std::string_view cell);
/// What sets off the labels in a column of lists, if any cell has two.
std::optional<char> find_separator(const Table& table, std::size_t column);
std::vector<std::string> split_list(std::string_view cell, char separator);

// Each sets the classes and targets of the dataset's samples from the label columns. With
// `ignore_missing`, a cell that gives no value becomes NaN.

/// For regression: a number in each column.
void read_targets(const Table& table, const Roles& roles, bool ignore_missing, Dataset& dataset,
                  Problems& problems);

/// For multilabel: yes or no in each of several columns, or one column of lists such as "Edema|Mass".
void read_label_sets(const Table& table, const Roles& roles, bool ignore_missing, Dataset& dataset,
                     Problems& problems);

}  // namespace cleanfold
