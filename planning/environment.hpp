#pragma once

#include "planning/plan.hpp"

namespace cleanfold::planning {

/// Creates or updates RUN/environment.json. Adds new hosts and devices. Adds and logs each version that has
/// changed since the run began.
void record_environment(const Plan& plan, const records::RunRecord& run, const std::string& mpi_version);

}  // namespace cleanfold::planning
