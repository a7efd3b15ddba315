#pragma once

#include "planning/plan.hpp"

namespace cleanfold {

/// Writes RUN/environment.json, or adds to it: new hosts and devices, and each version that differs from
/// the one that the run began with, which is also logged.
void record_environment(const Plan& plan, const RunRecord& run, const std::string& mpi_version);

}  // namespace cleanfold
