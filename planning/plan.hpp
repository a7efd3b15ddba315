#pragma once

#include "datasets/unseen/trained_inputs.hpp"
#include "planning/export_store.hpp"
#include "planning/hardware.hpp"
#include "planning/run_options.hpp"
#include "records/run_record.hpp"

namespace cleanfold::planning {

class Workers;

/// The bytes that one worker needs on its device.
struct MemoryEstimate {
  double training, scoring;

  double peak() const { return std::max(training, scoring); }
};

/// The facts about an arm that `check` prints.
struct ArmFacts {
  datasets::SampleLayout layout;
  std::vector<std::string> notes;  // about the arm's data, then about its model
  std::shared_ptr<const datasets::TrainedInputs> inputs;
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  bool has_3d_weights = false;           // see ModelFacts
  double activation_bytes = 0;           // likewise
  std::optional<MemoryEstimate> memory;  // for segmentation
};

/// An experiment with everything checked and each `auto` resolved. Making a plan writes only to caches.
struct Plan {
  records::RunRecord record;             // as the experiment asks, not yet merged with the run directory
  std::vector<ArmFacts> facts;           // one for each arm
  std::vector<records::FoldKey> chosen;  // the folds and final models that --arm and --fold select
  std::vector<RankInfo> ranks;
  std::vector<int> gpu_of_rank;
  Json versions;
  std::vector<std::string> warnings;  // about the data and the models; the results repeat them
  std::vector<fs::path> data_files;   // the files of the data and of data.test
  std::vector<std::string> leaks;     // see find_leaks(); the verdict names them
  tasks::Cohort cohort;
  std::size_t test_samples = 0;
  std::set<std::string> test_hashes;  // hashes of data.test, as each arm reads it
  std::vector<StoredExport> exports;  // of the networks that Python builds
};

struct PlanOptions {
  fs::path default_cache;
  std::vector<RankInfo> ranks;  // the ranks that a launcher started; if empty, ranks are planned on this host
  /// With Depth::headers the plan is for another machine: devices, precision and threads stay unresolved,
  /// and there are no ranks, caches or hashes of the data.
  datasets::Depth depth = datasets::Depth::decode;
  bool for_this_machine = true;  // if false, the hardware stays unresolved at any depth
  Workers* workers = nullptr;    // if null, a new worker is started to try the models
};

/// Logs the warnings, and throws one InputError with all errors that can be found together.
Plan make_plan(const RunOptions& options, const PlanOptions& planning);

/// A few lines on the data, the folds, the arms and the workers. `in_full` adds each fold's composition.
std::string describe_plan(const Plan& plan, bool in_full);

}  // namespace cleanfold::planning
