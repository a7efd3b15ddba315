#pragma once

#include <string_view>

#include "base/environment.hpp"

/// SLURM's commands take options from environment variables, which a job passes on to every process it
/// starts. Each function here returns the changes that unset the variables that a command must not see.
namespace cleanfold::slurm {

/// For a new job: the variables that describe the job, the step and the GPUs of this process.
Variables without_this_job();

/// For sbatch: the defaults of the user's shell that would override what `script` asks for.
Variables without_overrides(std::string_view script);

/// For squeue and scontrol: the filters, and the default cluster, of the user's shell.
Variables without_filters();

/// For a launcher: the memory, CPU binding and PMIx server of a step that this process is in, or that its job
/// was submitted from.
Variables without_outer_step();

}  // namespace cleanfold::slurm
