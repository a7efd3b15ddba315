#pragma once

#include <optional>

#include "base/process.hpp"
#include "runner/job/job_attempt.hpp"

namespace cleanfold::runner {

/// The launcher command that starts `ranks` ranks inside a job; the caller appends the program. `asked` is
/// slurm.launcher, where "auto" means srun if srun works, else mpirun.
Command launcher_command(const std::string& asked, const std::optional<std::string>& ranks);

/// Runs the ranks on the job's allocation with the launcher `asked`, and forwards stop requests to them.
/// Returns rank 0's exit status. If rank 0 was lost without a status, logs an error and returns nothing.
std::optional<int> run_on_allocation(const planning::RunOptions& options, const std::string& asked);

}  // namespace cleanfold::runner
