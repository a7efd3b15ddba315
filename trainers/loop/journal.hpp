#pragma once

#include "trainers/loop/batches.hpp"
#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold::trainers {

/// Writes a fold's progress during training: metrics.jsonl, progress.json and the log. Only a process group's
/// leader writes.
class Journal {
 public:
  Journal(const Fold& fold, const TrainingState& state, const TrainingLength& length);

  /// Replaces metrics.jsonl with a new file that holds the state's history. So no line is duplicated or
  /// partial after a kill, and a superseded attempt that still runs appends only to the unlinked old file.
  void rewrite_history();
  /// Appends and logs the history's last line.
  void add_epoch();
  /// Sends a heartbeat, reports the pace, and rewrites progress.json at most twice a second. `scored` is as
  /// in Progress, and is also logged now and then.
  void show(const char* phase, double scored = NAN);
  void write_progress(const char* phase, double scored = NAN);

 private:
  const Fold& fold_;
  const TrainingState& state_;
  const TrainingLength& length_;
  Descriptor metrics_;
  double last_shown_ = 0;
  double last_logged_ = steady_seconds();
};

}  // namespace cleanfold::trainers
