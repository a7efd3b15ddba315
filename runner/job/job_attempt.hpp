#pragma once

#include <functional>
#include <thread>

#include "planning/run_options.hpp"
#include "records/fold_files.hpp"

namespace cleanfold::runner {

/// The hidden command that the ranks of a batch job run.
inline constexpr const char* job_rank_command = "job-rank";

/// One attempt of a batch job, from its start to its end or its requeue. The batch step and rank 0
/// communicate through these files, because launchers do not forward signals or exit statuses reliably.
struct JobAttempt {
  fs::path folder;
  fs::path stop = folder / "stop";      // made by the batch step
  fs::path status = folder / "status";  // rank 0's exit status
};

/// While the returned thread runs, creating the stop file has the same effect as a stop signal.
std::jthread watch_for_stop(const JobAttempt& attempt);

/// Calls `begin` with the options, but without --restart if this submission has already begun. Until it has
/// begun, its tasks call `begin` one at a time. So only one task restarts the run, decodes the data and
/// resolves each `auto`.
void begin_in_turn(planning::RunOptions options,
                   const std::function<void(const planning::RunOptions&)>& begin);

/// "ARM/REPEAT/FOLD", as --only takes it.
std::string task_name(const records::FoldKey& key);

/// Calls `action` at once and then every `seconds`, until the thread is destroyed.
std::jthread repeat(double seconds, std::function<void()> action);

}  // namespace cleanfold::runner
