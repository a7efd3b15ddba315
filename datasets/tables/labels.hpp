#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"
#include "folds/samples.hpp"

namespace cleanfold {

/// Sets the classes, labels and positive class of `samples` from a column. Numbers of equal value are one
/// class. Texts that differ only in case or spaces are an error. `positive` is data.positive.
void read_classes(const Table& table, std::size_t column, const std::string& positive, Samples& samples,
                  std::vector<std::string>& notes, Problems& problems);

/// The index of the class that matches a cell, ignoring case and spaces or by numeric value; -1 for none.
int class_named(const std::vector<std::string>& classes, std::string_view cell);

}  // namespace cleanfold
