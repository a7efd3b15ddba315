#pragma once

#include "base/forking.hpp"
#include "records/inspection.hpp"

namespace cleanfold::planning {

/// The command for cleanfold-worker: $CLEANFOLD_WORKER, else the executable beside this program.
Command worker_command(const std::vector<std::string>& arguments);

/// Starts workers as forks of a template process, which loads LibTorch once, in the background. A dead
/// template is replaced. A worker loads LibTorch itself if:
/// - no template answers in time; or
/// - $CLEANFOLD_WORKER is set, which may be a script that has to see every job.
class Workers {
 public:
  /// Starts a template, unless `address` names the template of another process.
  explicit Workers(std::string address = "");

  /// Empty without a template.
  const std::string& address() const { return address_; }
  /// Waits at most `patience` seconds for a template.
  std::unique_ptr<Child> start(const Command& command, double patience);
  /// Call this when no more workers are needed.
  void dismiss();

 private:
  void start_template();

  std::string address_;
  std::optional<ForkServer> own_;
  bool may_replace_;  // false for a template that never worked, as a new one would fail too
};

/// Has a worker build these models on the CPU.
records::Inspection inspect_with_worker(const std::vector<records::ModelRequest>& models,
                                        Workers* workers = nullptr);

/// Asks a worker which GPUs it sees. Starts no worker on a machine without NVIDIA GPUs or driver, unless
/// $CLEANFOLD_WORKER is set, which may run the worker elsewhere.
records::Inspection probe_gpus(Workers* workers = nullptr);
Json visible_gpus();
/// "cuda" if a GPU is visible, else "cpu". Throws InputError if the driver is broken.
std::string best_device();

}  // namespace cleanfold::planning
