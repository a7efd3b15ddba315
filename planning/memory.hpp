#pragma once

#include "planning/plan.hpp"

namespace cleanfold::planning {

/// Estimates each segmentation arm's memory into its ArmFacts. If the plan has ranks, also adds an error for
/// an arm that has folds left to run and cannot fit. `datasets` has an entry for each arm.
void check_memory(Plan& plan, const std::vector<const datasets::Dataset*>& datasets, bool starts_over,
                  Problems& problems);

}  // namespace cleanfold::planning
