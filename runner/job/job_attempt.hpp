#pragma once

#include <functional>
#include <thread>

#include "planning/run_options.hpp"
#include "records/fold_files.hpp"

namespace cleanfold {

/// The hidden command that the ranks of a batch job run.
inline constexpr const char* job_rank_command = "job-rank";

/// One attempt of a batch job, from its start to its end or its requeue. The batch step and rank 0 talk
/// through these files, because launchers pass on neither signals nor exit statuses faithfully.
struct JobAttempt {
  fs::path folder;
  fs::path stop = folder / "stop";      // made by the batch step
  fs::path status = folder / "status";  // rank 0's exit status
};

/// While the thread lives, a stop file has the effect of a signal.
std::jthread watch_for_stop(const JobAttempt& attempt);

/// Calls `begin` with the options, less --restart if the submission has begun before. Until it has, its
/// tasks take turns, so one of them restarts the run, decodes the data and resolves each `auto` for all.
void begin_in_turn(RunOptions options, const std::function<void(const RunOptions&)>& begin);

/// "ARM/REPEAT/FOLD", as --only takes it.
std::string task_name(const FoldKey& key);

/// Calls `action` now and then every so many seconds, until the thread is destroyed.
std::jthread repeat(double seconds, std::function<void()> action);

}  // namespace cleanfold
