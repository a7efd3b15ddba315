#pragma once

#include <set>

#include "records/run_record.hpp"

namespace cleanfold::runner {

/// Scores data.test with each arm whose folds have all ended, and with each finished final model, unless
/// that was done with the same weights.
/// Returns exit_stopped if a stop is asked for first, or if the Unix time `deadline` passes.
int score_test_data(const fs::path& folder, double deadline = NAN);

}  // namespace cleanfold::runner
