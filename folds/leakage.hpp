#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "folds/split.hpp"

namespace cleanfold {

/// Warns of samples with the same content that lie on both sides of a split.
void report_identical_samples(const Samples& samples, const std::vector<std::string>& content_hashes,
                              const std::vector<Split>& splits, Problems& problems);

/// Warns of each column that looks like a patient id, unless data.group is set or false.
void report_possible_groups(const std::vector<Column>& columns, const Settings& settings, Problems& problems);

}  // namespace cleanfold
