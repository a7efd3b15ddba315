#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "records/fields.hpp"

namespace cleanfold {

/// What one rank has to work with.
struct RankInfo {
  std::string host;
  int cores = 1;
  std::string core_set;  // equal for ranks of a host that share their cores
  Json gpus = Json::array();
  std::string processor;
  std::string instructions;  // as /proc/cpuinfo lists them
  std::string driver_fault;  // see Inspection

  static RankInfo here(Json gpus, std::string driver_fault = "");
  /// Equal for devices that compute the same bytes at about the same pace. `device` is "cpu" or "cuda".
  std::string kind_of(const std::string& device, int gpu) const;
  /// Whether the processor multiplies in "bf16" or "fp16" itself, and need not convert every number.
  bool computes_in(const std::string& precision) const;
  CLEANFOLD_JSON_FIELDS(RankInfo, host, cores, core_set, gpus, processor, instructions, driver_fault)
};

/// The most threads that every rank can have without sharing a core.
int threads_for(const std::vector<RankInfo>& ranks);

struct Sharing {
  int workers_per_device = 1;
  int devices_per_fold = 1;
};

/// A GPU for each rank, as an index among those that it sees: launchers show a rank either one device or all
/// of its node's. Ranks are spread evenly, and two of one fold never share. Too few GPUs are an error in
/// `problems`, and so is sharing one that admits a single process.
std::vector<int> assign_gpus(const std::vector<RankInfo>& ranks, Problems& problems, Sharing sharing = {});

/// Warns if a rank's workers would have fewer cores than threads.
void check_cores(const std::vector<RankInfo>& ranks, int threads, Problems& problems);

}  // namespace cleanfold
