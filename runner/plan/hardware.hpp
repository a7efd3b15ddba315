#pragma once

#include <string>
#include <vector>

#include "base/problems.hpp"
#include "folds/records/fields.hpp"

namespace cleanfold {

/// What one rank has to work with.
struct RankInfo {
  std::string host;
  int cores = 1;
  std::string core_set;  // equal for ranks of a host that share their cores
  Json gpus = Json::array();

  static RankInfo here(Json gpus);
  CLEANFOLD_JSON_FIELDS(RankInfo, host, cores, core_set, gpus)
};

/// The most threads that every rank can have without sharing a core.
int threads_for(const std::vector<RankInfo>& ranks);

/// A GPU of its own for each rank, as an index among those that it sees: launchers show a rank either one
/// device or all of its node's. Too few GPUs are an error in `problems`.
std::vector<int> assign_gpus(const std::vector<RankInfo>& ranks, Problems& problems);

/// Warns if a rank's workers would have fewer cores than threads.
void check_cores(const std::vector<RankInfo>& ranks, int threads, Problems& problems);

}  // namespace cleanfold
