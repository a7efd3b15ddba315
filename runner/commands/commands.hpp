#pragma once

#include "planning/run_options.hpp"
#include "runner/exit_status.hpp"

namespace cleanfold::runner {

struct SubmitOptions {
  bool dry_run = false;
  bool array = false;
};

struct InitOptions {
  fs::path data;
  std::optional<double> minutes, gpu_gb;
};

// Each returns its exit status, or throws InputError.
int init_command(const InitOptions& options);
int check_command(const planning::RunOptions& options, const fs::path& dump);
int check_json_command(const planning::RunOptions& options, const fs::path& dump);
/// What `check --json` prints if its command line cannot be parsed.
void print_usage_error_as_json(const std::string& error);
int run_folds_command(const planning::RunOptions& options);
int submit_command(planning::RunOptions options, const SubmitOptions& submitting);
int job_command(planning::RunOptions options);
int serve_as_job_rank(const planning::RunOptions& options);
int summarize_command(const fs::path& run);
int status_command(const fs::path& run, bool as_json);
/// An empty `metric` or `reference` defaults to the first run's setting.
int compare_command(const std::vector<fs::path>& runs, std::string metric, const std::string& reference,
                    const std::string& format);
/// With `out`, nothing in the run directory is touched.
int report_command(const fs::path& run, const fs::path& out);
/// An empty `arm` selects the run's only arm. `final` selects its final model instead of its folds.
int predict_command(const fs::path& run, const fs::path& data, fs::path out, std::string arm, bool final,
                    bool by_group);
int replay_command(const fs::path& incident, const std::string& device, const std::string& precision);
int doctor_command(bool as_json);
/// The hidden command for the ranks that doctor_command() starts.
inline constexpr const char* doctor_rank_command = "doctor-rank";
int serve_as_doctor_rank();

}  // namespace cleanfold::runner
