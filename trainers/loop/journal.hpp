#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold {

/// What a fold shows of itself while it trains: metrics.jsonl, progress.json and the log. Only a process
/// group's leader writes.
class Journal {
 public:
  Journal(const Fold& fold, const TrainingState& state, std::int64_t total_steps);

  /// Makes metrics.jsonl a new file that holds the state's history. So a line is never doubled or left torn
  /// after a kill, and a superseded attempt goes on appending to a file that has no name.
  void rewrite_history();
  /// Appends and logs the history's last line.
  void add_epoch();
  /// Feeds the watchdog, reports the pace, and rewrites progress.json twice a second at most.
  void show(const char* phase);
  void write_progress(const char* phase);

 private:
  const Fold& fold_;
  const TrainingState& state_;
  std::int64_t total_steps_;
  Descriptor metrics_;
  double last_shown_ = 0;
};

}  // namespace cleanfold
