#pragma once

#include <string>

#include "settings/settings.hpp"

namespace cleanfold::runner {

/// The slurm.launcher to store for a job of `ranks` ranks. "auto" becomes "mpirun" if srun lacks PMIx here.
/// Throws InputError now for a launcher that would otherwise fail after the job's wait in the queue.
std::string choose_launcher(const settings::Settings::Slurm& settings, int ranks);

}  // namespace cleanfold::runner
