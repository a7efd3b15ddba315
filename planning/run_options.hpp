#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace cleanfold::planning {

struct RunOptions {
  fs::path experiment;
  fs::path out;  // default: runs/ and the experiment's stem
  std::optional<int> jobs;
  std::vector<std::string> overrides;
  std::vector<std::string> arms;  // default: all
  std::vector<int> folds;         // default: all; FoldKey::final_fold stands for the final model
  bool restart = false;
  bool amend = false;

  // In a batch job:
  fs::path job_folder;      // see slurm::JobFolder
  fs::path attempt_folder;  // see JobAttempt
  std::string only;         // the one fold that this task of an array trains

  /// Whether nothing of an earlier run is kept.
  bool starts_over() const { return restart && arms.empty() && folds.empty(); }
  /// Absolute.
  fs::path run_folder() const;
  /// The options as command-line arguments, each with its value. Omits `jobs` and the job's folders.
  std::vector<std::vector<std::string>> arguments() const;
};

}  // namespace cleanfold::planning
