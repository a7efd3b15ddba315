#pragma once

#include "base/forking.hpp"
#include "records/inspection.hpp"

namespace cleanfold {

/// Starts cleanfold-worker: $CLEANFOLD_WORKER, else the one beside this program.
Command worker_command(const std::vector<std::string>& arguments);

/// Starts workers as forks of a template, which loads LibTorch once and in the background. A template that
/// has died is replaced. Where there is none to be had in time, a worker loads by itself, as it always does
/// with $CLEANFOLD_WORKER, which may be a script that has to see every job.
class Workers {
 public:
  /// Starts a template, unless it is given the address of another process's.
  explicit Workers(std::string address = "");

  /// Empty without a template.
  const std::string& address() const { return address_; }
  /// Waits at most `patience` seconds for a template.
  std::unique_ptr<Child> start(const Command& command, double patience);
  /// No more workers are needed.
  void dismiss();

 private:
  void start_template();

  std::string address_;
  std::optional<Template> own_;
  bool may_replace_;  // not one that never worked, as the next would not either
};

/// Has a worker build these models on the CPU.
Inspection inspect_with_worker(const std::vector<ModelRequest>& models, Workers* workers = nullptr);

/// What a worker started from here sees. Starts none on a machine without NVIDIA's cards or driver, unless
/// $CLEANFOLD_WORKER names one, which may run elsewhere.
Inspection probe_gpus(Workers* workers = nullptr);
Json visible_gpus();
/// "cuda" if a GPU is visible, else "cpu". Throws InputError if the driver is broken.
std::string best_device();

}  // namespace cleanfold
