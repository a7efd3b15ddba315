#pragma once

#include <optional>

#include "base/problems.hpp"
#include "tasks/samples.hpp"

namespace cleanfold::datasets {

/// The number that a label stands for, if it is one.
std::optional<double> label_value(std::string_view cell);

/// The index of the class that matches a cell, ignoring case and spaces or by numeric value; -1 for none.
int class_named(const std::vector<std::string>& classes, std::string_view cell);

/// Renumbers the classes and labels of `samples` from the lowest class to the highest. `order` is data.order,
/// and may add classes that no sample has. Without it, the names have to show the order by their numbers.
/// Returns false after an error.
bool order_classes(const std::string& where, const std::vector<std::string>& order, tasks::Samples& samples,
                   std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold::datasets
