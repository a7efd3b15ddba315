#pragma once

#include <vector>

#include "folds/split.hpp"

namespace cleanfold::folds {

/// Warns of classes or labels missing from some fold's held-out part, and of classes missing from some fold's
/// training part. `groups` has each sample's group number, or is empty. `splits` must not be empty.
void warn_of_rare_classes(const tasks::Samples& samples, const std::vector<int>& groups,
                          const std::vector<Split>& splits, const settings::Settings& settings,
                          Problems& problems);

}  // namespace cleanfold::folds
