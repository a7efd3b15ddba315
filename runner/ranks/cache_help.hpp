#pragma once

#include <thread>

#include "planning/run_options.hpp"

namespace cleanfold::runner {

/// Starts a thread that helps to build the caches while rank 0 plans the run, until it is asked to stop. An
/// error in the thread never fails the run.
std::jthread help_with_caches(const planning::RunOptions& options, const fs::path& default_cache);

}  // namespace cleanfold::runner
