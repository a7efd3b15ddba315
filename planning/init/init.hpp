#pragma once

#include <string>

#include "base/files.hpp"
#include "base/problems.hpp"
#include "planning/defaults.hpp"

namespace cleanfold::planning {

/// A commented experiment file for the data at `path`, with absolute paths. Problems in the data's tables and
/// headers go to `problems`. Throws InputError if there is nothing to base a guess on.
std::string propose_experiment(const fs::path& path, const Budget& budget, Problems& problems);

}  // namespace cleanfold::planning
