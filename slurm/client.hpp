#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "base/process.hpp"

/// Runs SLURM's commands. Every call has a timeout, whatever state the controller is in.
namespace cleanfold::slurm {

/// A SLURM command is missing, timed out or failed. If it failed, the message is its own error output.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Jobs of one cluster. Job ids are unique only within a cluster.
struct Jobs {
  std::vector<std::string> ids;
  std::string cluster;  // empty for this host's cluster
};

/// "17", or "17 on cluster gpu".
std::string job_label(const std::string& id, const std::string& cluster);

/// A line of squeue.
struct QueuedJob {
  std::string id;     // "17", "17_3", "17_[4-9]"
  std::string state;  // "PENDING", "RUNNING", "COMPLETING"...
  std::string left;   // time left until the limit
  std::string limit;
  std::string detail;  // its nodes, or in brackets the reason for waiting
};

/// Submits a job and adds it to `jobs`. It runs on the same cluster, after the earlier `jobs` have ended with
/// any status (afterany). It inherits nothing from a job that this process runs in.
void submit(const fs::path& script, Jobs& jobs);

/// The jobs among `jobs` that have not ended.
std::vector<QueuedJob> queued(const Jobs& jobs, double patience_seconds);

/// SLURM ends the job's processes, and runs its script again later.
void requeue(const std::string& id);

/// Whether this host's srun is known to be unable to load PMIx. Runs no job.
bool srun_lacks_pmix();

/// Runs a short srun command to its end. Throws Error if it fails.
void run_step(const Command& command);

}  // namespace cleanfold::slurm
