#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// Sets the classes, labels and positive class of `samples` from a column. Numbers of equal value are one
/// class. Texts that differ only in case or spaces are an error.
void read_classes(const Table& table, std::size_t column, const settings::Settings::Data& data,
                  tasks::Samples& samples, std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold::datasets
