#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"
#include "folds/samples.hpp"

namespace cleanfold {

/// Sets the classes, labels and positive class of `samples` from a column. Numbers are one class for each
/// value; texts that differ only in case or spaces are an error. `positive` is data.positive.
void read_classes(const Table& table, std::size_t column, const std::string& positive, Samples& samples,
                  std::vector<std::string>& notes, Problems& problems);

/// The index of the class that a cell names, by its value or in any case and spacing; -1 for none.
int class_named(const std::vector<std::string>& classes, std::string_view cell);

}  // namespace cleanfold
