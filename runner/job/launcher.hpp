#pragma once

#include <optional>

#include "base/process.hpp"
#include "runner/job/job_attempt.hpp"

namespace cleanfold {

/// What starts `ranks` ranks of a program that is yet to be appended, inside a job: the slurm.launcher that
/// is `asked`, or for "auto" srun if that works.
Command launcher_command(const std::string& asked, const std::optional<std::string>& ranks);

/// Runs the ranks on the job's allocation with the slurm.launcher that is `asked`, and passes a stop on to
/// them. Returns rank 0's exit status; or, with an error logged, nothing if it was lost before it had one.
std::optional<int> run_on_allocation(const RunOptions& options, const std::string& asked);

}  // namespace cleanfold
