#pragma once

#include <optional>
#include <string_view>

#include "settings/settings.hpp"

namespace cleanfold::slurm {

/// What a job, or each task of an array, asks for.
struct Allocation {
  int nodes = 1;
  int ranks = 1;
  int gpus = 0;             // on each node
  std::optional<int> cpus;  // for each rank
};

/// For `ranks` ranks; by default run.workers_per_device for each GPU, or without GPUs one fold's ranks on
/// each node. Throws InputError if they could not all work.
Allocation allocation_for_job(const Settings& settings, std::optional<int> ranks);

/// The least that one fold needs.
Allocation allocation_for_fold(const Settings& settings);

/// The seconds in a time as SLURM writes it: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Infinite for
/// "UNLIMITED", and nothing for any other text.
std::optional<double> parse_duration(std::string_view text);

/// How long before the end of a job with this time limit its folds stop.
double stop_margin(const Settings::Slurm& settings, double limit_seconds);

}  // namespace cleanfold::slurm
