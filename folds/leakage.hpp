#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "folds/split.hpp"

namespace cleanfold::folds {

/// Warns of samples with identical content on both sides of a split. Does not warn for the nodes of a graph,
/// or if chance explains the matches: `chance_pairs` is how many pairs of table rows are equal by chance.
void report_identical_samples(const tasks::Samples& samples, const std::vector<std::string>& content_hashes,
                              const std::vector<Split>& splits, Problems& problems, double chance_pairs = 0);

}  // namespace cleanfold::folds
