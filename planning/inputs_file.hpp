#pragma once

#include "planning/plan.hpp"

namespace cleanfold::planning {

// RUN/inputs.json stores the TrainedInputs of each of the run's recipes, keyed by the hash of its data.

/// Adds the plan's TrainedInputs, and drops those that `record` no longer needs.
void record_inputs(const Plan& plan, const records::RunRecord& record);

/// Throws InputError if the file has no entry for the recipe.
datasets::TrainedInputs read_inputs(const records::RunRecord& run, const records::Recipe& recipe);

}  // namespace cleanfold::planning
