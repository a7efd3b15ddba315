#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "folds/split.hpp"

namespace cleanfold {

/// Warns of samples with the same content that lie on both sides of a split, unless they are nodes of a graph
/// or are no surprise. `chance_pairs` is how many pairs of a table's rows would be equal by chance.
void report_identical_samples(const Samples& samples, const std::vector<std::string>& content_hashes,
                              const std::vector<Split>& splits, Problems& problems, double chance_pairs = 0);

/// Warns of each column that looks like a patient id, unless data.group is set or false.
void report_possible_groups(const std::vector<Column>& columns, const Settings& settings, Problems& problems,
                            const std::vector<std::string>& groups = {});

}  // namespace cleanfold
