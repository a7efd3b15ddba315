#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "base/files.hpp"

/// Runs SLURM's commands. None of these waits for ever, whatever state the controller is in.
namespace cleanfold::slurm {

/// A command is missing, gave no answer or refused; the message says which, in its own words.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A line of squeue.
struct QueuedJob {
  std::string id;     // "17", "17_3", "17_[4-9]"
  std::string state;  // "PENDING", "RUNNING", "COMPLETING"...
  std::string left;   // of the time limit
  std::string limit;
  std::string detail;  // its nodes, or in brackets what it waits for
};

/// Returns the job's id. With `after`, it begins when that job has ended, well or badly.
std::string submit(const fs::path& script, const std::string& after = {});

/// Those of the jobs that have not ended.
std::vector<QueuedJob> queued(const std::vector<std::string>& ids, double patience_seconds);

/// SLURM ends the job's processes, and runs its script again later.
void requeue(const std::string& id);

}  // namespace cleanfold::slurm
