#pragma once

#include "planning/plan.hpp"

namespace cleanfold {

/// Creates or updates RUN/environment.json. Adds new hosts and devices. Adds and logs each version that has
/// changed since the run began.
void record_environment(const Plan& plan, const RunRecord& run, const std::string& mpi_version);

}  // namespace cleanfold
