#pragma once

#include <string>
#include <vector>

#include "slurm/allocation.hpp"
#include "slurm/job_folder.hpp"

namespace cleanfold::slurm {

/// What a batch script runs.
struct Batch {
  std::string name;
  JobFolder folder;
  std::vector<std::vector<std::string>> command;  // its words, line by line
};

// Each script holds all text as it was given, and runs none of it as shell but slurm.setup. They throw
// InputError for settings that sbatch could not take.

std::string job_script(const Batch& batch, const Settings::Slurm& settings, const Allocation& allocation);

/// The command's last argument is the task's own entry of `tasks`.
std::string array_script(const Batch& batch, const Settings::Slurm& settings, const Allocation& allocation,
                         const std::vector<std::string>& tasks);

/// For a short job on one CPU.
std::string summary_script(const Batch& batch, const Settings::Slurm& settings);

}  // namespace cleanfold::slurm
