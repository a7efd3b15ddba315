#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "records/fields.hpp"

namespace cleanfold::planning {

/// The hardware of one rank.
struct RankInfo {
  std::string host;
  int cores = 1;
  std::string core_set;  // equal for ranks of a host that share their cores
  Json gpus = Json::array();
  std::string processor;
  std::string instructions;       // as /proc/cpuinfo lists them
  std::string driver_fault;       // see Inspection
  std::int64_t memory_bytes = 0;  // see usable_memory()

  static RankInfo here(Json gpus, std::string driver_fault = "");
  /// A key that is equal for devices with bit-identical results and similar speed. `device` is "cpu" or
  /// "cuda".
  std::string kind_of(const std::string& device, int gpu) const;
  /// Whether the CPU has native multiplication for "bf16" or "fp16".
  bool computes_in(const std::string& precision) const;
  CLEANFOLD_JSON_FIELDS(RankInfo, host, cores, core_set, gpus, processor, instructions, driver_fault,
                        memory_bytes)
};

/// The most threads that every rank can have without sharing a core.
int threads_for(const std::vector<RankInfo>& ranks);

struct Sharing {
  int workers_per_device = 1;
  int devices_per_fold = 1;
};

/// Assigns each rank a GPU, as an index among the GPUs that it sees: launchers show a rank either one GPU or
/// all on its node. Ranks are spread evenly, and two ranks of one fold never share a GPU. Adds an error if
/// there are too few GPUs, or if a GPU in exclusive-process mode would be shared.
std::vector<int> assign_gpus(const std::vector<RankInfo>& ranks, Problems& problems, Sharing sharing = {});

/// Warns if a rank's workers would have fewer cores than threads.
void check_cores(const std::vector<RankInfo>& ranks, int threads, Problems& problems);

}  // namespace cleanfold::planning
