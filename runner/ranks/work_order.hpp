#pragma once

#include <string>
#include <vector>

#include "records/fold_files.hpp"

namespace cleanfold::runner {

/// The work that the ranks are given.
struct WorkOrder {
  std::string run;
  std::vector<records::FoldKey> folds;
  std::vector<int> gpu_of_rank;           // one for each rank, on the CPU too
  std::vector<std::string> kind_of_rank;  // each rank's kind of device; a fold moves only within one kind
  double stop_at = NAN;                   // Unix time at which all folds checkpoint and stop
  double abandon_at = NAN;                // Unix time at which folds that still run are killed
  CLEANFOLD_JSON_FIELDS(WorkOrder, run, folds, gpu_of_rank, kind_of_rank, stop_at, abandon_at)
};

}  // namespace cleanfold::runner
