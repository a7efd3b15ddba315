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

  // In a batch job:
  fs::path job_folder;  // see slurm::JobFolder
  fs::path go_folder;   // see Go
  std::string only;     // the one fold that this task of an array trains

  /// Whether nothing of an earlier run is kept.
  bool starts_over() const { return restart && arms.empty() && folds.empty(); }
  /// Absolute.
  fs::path run_folder() const;
  /// All but `jobs` and the job's folders as a command line, each option with its value.
  std::vector<std::vector<std::string>> arguments() const;
};

struct SubmitOptions {
  bool dry_run = false;
  bool array = false;
};

/// What `command` returns; or, if it throws, logs the error and returns the exit status for it. No
/// command is done whose standard output could not be written.
int report_errors(const std::function<int()>& command);

// Each returns its exit status, or throws InputError.
int init_command(const fs::path& data);
int check_command(const RunOptions& options, const fs::path& dump);
int run_folds_command(const RunOptions& options);
int submit_command(RunOptions options, const SubmitOptions& submitting);
int job_command(RunOptions options);
int serve_as_job_rank(const RunOptions& options);
int summarize_command(const fs::path& run);
int status_command(const fs::path& run, bool as_json);
/// An empty `metric` or `reference` stands for the first run's.
int compare_command(const std::vector<fs::path>& runs, std::string metric, const std::string& reference,
                    const std::string& format);
/// With `out`, nothing in the run directory is touched.
int report_command(const fs::path& run, const fs::path& out);
/// An empty `arm` stands for the only one.
int predict_command(const fs::path& run, const fs::path& data, fs::path out, std::string arm);
int replay_command(const fs::path& incident, const std::string& device, const std::string& precision);
int doctor_command(bool as_json);
/// What the ranks that doctor_command() starts are told to run.
inline constexpr const char* doctor_rank_command = "doctor-rank";
int serve_as_doctor_rank();

}  // namespace cleanfold
