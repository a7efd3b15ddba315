#pragma once

#include "planning/plan.hpp"

namespace cleanfold::planning {

/// The `plan` that `check --json` prints. docs/run-directory.md has the format.
Json plan_to_json(const Plan& plan);

}  // namespace cleanfold::planning
