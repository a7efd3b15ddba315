#pragma once

#include <string>

#include "settings/settings.hpp"

namespace cleanfold {

/// The slurm.launcher to freeze for a job of `ranks` ranks: "mpirun" for "auto" if srun lacks PMIx here.
/// Throws InputError for a launcher that would fail once the job has waited in the queue.
std::string choose_launcher(const Settings::Slurm& settings, int ranks);

}  // namespace cleanfold
