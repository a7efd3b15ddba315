#pragma once

#include <optional>
#include <string_view>

#include "settings/settings.hpp"

namespace cleanfold::slurm {

/// The resources that a job, or each task of an array, requests.
struct Allocation {
  int nodes = 1;
  int ranks = 1;
  int gpus = 0;             // on each node
  std::optional<int> cpus;  // for each rank
};

/// The allocation for `ranks` ranks. The default is run.workers_per_device for each GPU, or without GPUs
/// run.devices_per_fold on each node. Throws InputError if the ranks do not fit the nodes, GPUs or folds.
Allocation allocation_for_job(const settings::Settings& settings, std::optional<int> ranks);

/// The smallest allocation that can train one fold.
Allocation allocation_for_fold(const settings::Settings& settings);

/// The seconds in a time as SLURM writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Infinite for "UNLIMITED",
/// and nullopt for any other text.
std::optional<double> parse_duration(std::string_view text);

/// How many seconds before a job's time limit its folds are asked to stop.
double stop_margin(const settings::Settings::Slurm& settings, double limit_seconds);

}  // namespace cleanfold::slurm
