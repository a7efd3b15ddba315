#pragma once

#include "planning/plan.hpp"

namespace cleanfold {

// RUN/inputs.json stores the TrainedInputs of each of the run's recipes, keyed by the hash of its data.

/// Adds the plan's TrainedInputs, and drops those that `record` no longer needs.
void record_inputs(const Plan& plan, const RunRecord& record);

/// Throws InputError if the file has no entry for the recipe.
TrainedInputs read_inputs(const RunRecord& run, const Recipe& recipe);

}  // namespace cleanfold
