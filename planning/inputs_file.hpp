#pragma once

#include "planning/plan.hpp"

namespace cleanfold {

// RUN/inputs.json has the TrainedInputs of each of the run's recipes, under the hash of its data.

/// Adds those of the plan, and drops what `record` no longer needs.
void record_inputs(const Plan& plan, const RunRecord& record);

/// Throws InputError if they are not there.
TrainedInputs read_inputs(const RunRecord& run, const Recipe& recipe);

}  // namespace cleanfold
