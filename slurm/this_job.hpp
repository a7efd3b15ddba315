#pragma once

#include <cmath>
#include <optional>
#include <string>

#include "settings/settings.hpp"

/// The job that this process is part of.
namespace cleanfold::slurm {

/// "17", or "17_3" for a task of an array. Nothing outside a job.
std::optional<std::string> this_job_id();

bool this_job_has_gpus();

/// Unix times before the job's time limit.
struct Deadlines {
  double stop = NAN;     // folds are asked to checkpoint
  double abandon = NAN;  // remaining folds are killed, so that the job can still requeue itself
};

/// NaN outside a job or without a time limit. Also NaN, with a warning, if the limit cannot be found out.
Deadlines deadlines(const settings::Settings::Slurm& settings);

/// Requeues the job and returns true, unless SLURM is ending it already: a cancelled job stays cancelled.
/// Throws Error.
bool requeue_this_job();

}  // namespace cleanfold::slurm
