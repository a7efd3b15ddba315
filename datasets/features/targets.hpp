#pragma once

#include "datasets/dataset.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold::datasets {

/// 1 or 0 for a cell that says yes or no.
std::optional<double> read_flag(std::string_view cell);
/// The separator of labels in a column of lists. Empty if no cell has a separator.
std::optional<char> find_separator(const Table& table, std::size_t column);
std::vector<std::string> split_list(std::string_view cell, char separator);

/// Reads the label columns into the classes, and the labels or targets, of the dataset's samples. With
/// data.missing = "ignore", a missing target becomes NaN. Masks are read by read_masks() instead.
void read_targets(const Table& table, const Roles& roles, const settings::Settings::Data& data,
                  Dataset& dataset, Problems& problems);

}  // namespace cleanfold::datasets
