#pragma once

#include "datasets/unseen/trained_inputs.hpp"
#include "planning/hardware.hpp"
#include "planning/run_options.hpp"
#include "records/run_record.hpp"

namespace cleanfold {

class Workers;

/// What `check` prints of an arm.
struct ArmFacts {
  SampleLayout layout;
  std::vector<std::string> notes;  // on its data, then on its model
  std::shared_ptr<const TrainedInputs> inputs;
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
};

/// An experiment with everything checked and each `auto` resolved. Making one writes only to caches.
struct Plan {
  RunRecord record;             // as the experiment asks for it, whatever is in the run directory
  std::vector<ArmFacts> facts;  // of each arm
  std::vector<FoldKey> chosen;  // by --arm and --fold
  std::vector<RankInfo> ranks;
  std::vector<int> gpu_of_rank;
  Json versions;
  std::vector<std::string> warnings;  // about the data and the models, which the results repeat
  std::vector<fs::path> data_files;   // that the data and data.test name
  std::vector<std::string> leaks;     // see find_leaks(); the verdict names them
  std::size_t test_samples = 0;
  std::set<std::string> test_hashes;  // of data.test, as each arm reads it
};

struct PlanOptions {
  fs::path default_cache;
  std::vector<RankInfo> ranks;  // those that a launcher started; if empty, ranks are planned on this host
  /// With Depth::headers the plan is for another machine: devices, precision and threads stay unresolved,
  /// and there are no ranks, caches or hashes of the data.
  Depth depth = Depth::decode;
  bool for_this_machine = true;  // if not, the hardware stays unresolved at any depth
  Workers* workers = nullptr;    // without them, a worker is loaded to try the models
};

/// Logs the warnings, and throws one InputError with all errors that can be found together.
Plan make_plan(const RunOptions& options, const PlanOptions& planning);

/// A few lines on the data, the folds, the arms and the workers; `in_full` adds each fold's make-up.
std::string describe_plan(const Plan& plan, bool in_full);

}  // namespace cleanfold
