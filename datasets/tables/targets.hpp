#pragma once

#include "datasets/columns.hpp"
#include "datasets/dataset.hpp"

namespace cleanfold {

// Each sets the classes and targets of the dataset's samples from the label columns.

/// For regression: a number in each column.
void read_targets(const Table& table, const Roles& roles, Dataset& dataset, Problems& problems);

/// For multilabel: yes or no in each of several columns, or one column of lists such as "Edema|Mass".
void read_label_sets(const Table& table, const Roles& roles, Dataset& dataset, Problems& problems);

}  // namespace cleanfold
