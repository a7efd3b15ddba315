#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold {

/// Thrown once a stop was asked for and the checkpoint is written.
class Stopped : public std::exception {};

/// Decides when a fold is saved, and saves and restores it. In a process group the leader decides and writes.
class Checkpointer {
 public:
  Checkpointer(Fold& fold, TrainingState& state, Optimizer& optimizer)
      : fold_(fold), state_(state), optimizer_(optimizer), store_(fold.files.checkpoints, fold.job.staging) {}

  /// Goes on from the newest whole checkpoint, if there is one.
  void resume();

  enum Action { none, save, stop, save_trained };
  /// What is due now, as this member sees it. Throws if the last checkpoint could not be written.
  Action due_action();
  /// Between two steps. To save, it copies the state and leaves the writing to another thread. To stop, it
  /// writes and throws Stopped. `save_trained` is for the end of training: it leaves the optimizer out, and
  /// waits for the disk.
  void carry_out(int action);

 private:
  Fold& fold_;
  TrainingState& state_;
  Optimizer& optimizer_;
  CheckpointStore store_;
  Json identity_;
  double last_saved_ = steady_seconds();
};

}  // namespace cleanfold
