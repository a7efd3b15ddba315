#pragma once

#include <vector>

#include "folds/split.hpp"

namespace cleanfold {

/// Warns of classes or labels that some fold does not hold out, and of classes that some fold cannot train
/// on. `groups` numbers each sample's group, or is empty. There is at least one split.
void warn_of_rare_classes(const Samples& samples, const std::vector<int>& groups,
                          const std::vector<Split>& splits, const Settings& settings, Problems& problems);

}  // namespace cleanfold
