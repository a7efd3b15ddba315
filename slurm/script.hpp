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

// These scripts pass all text on literally; only slurm.setup is run as shell code. The functions throw
// InputError for settings that sbatch would not accept.

std::string job_script(const Batch& batch, const settings::Settings::Slurm& settings,
                       const Allocation& allocation);

/// Array task i runs the command with tasks[i] as its last argument, and writes to LOG_STEM-i.log.
std::string array_script(const Batch& batch, const settings::Settings::Slurm& settings,
                         const Allocation& allocation, const std::vector<std::string>& tasks,
                         std::string_view log_stem = "task");

/// For a short job on one CPU.
std::string summary_script(const Batch& batch, const settings::Settings::Slurm& settings);

}  // namespace cleanfold::slurm
