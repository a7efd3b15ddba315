#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace cleanfold {

/// Exit statuses.
inline constexpr int exit_done = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_stopped = 75;  // EX_TEMPFAIL: run again to continue

struct RunOptions {
  fs::path experiment;
  fs::path out;  // default: runs/ and the experiment's stem
  std::optional<int> jobs;
  std::vector<std::string> overrides;
  std::vector<std::string> arms;  // default: all
  std::vector<int> folds;         // default: all
  bool restart = false;
  bool amend = false;

  /// Absolute.
  fs::path run_folder() const;
};

/// What `command` returns; or, if it throws, logs the error and returns the exit status for it.
int report_errors(const std::function<int()>& command);

// Each returns its exit status, or throws InputError.
int check_command(const RunOptions& options, const fs::path& dump);
int run_folds_command(const RunOptions& options);
int status_command(const fs::path& run, bool as_json);
int replay_command(const fs::path& incident, const std::string& device, const std::string& precision);

}  // namespace cleanfold
