#pragma once

#include <thread>

#include "planning/run_options.hpp"

namespace cleanfold {

/// For a rank that waits while rank 0 plans the run: a thread that helps to build the caches, until it is
/// asked to stop. Nothing that goes wrong in it fails the run.
std::jthread help_with_caches(const RunOptions& options, const fs::path& default_cache);

}  // namespace cleanfold
