#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold::trainers {

/// Thrown once a stop was asked for and the checkpoint is written.
class Stopped : public std::exception {};

/// Decides when to checkpoint a fold, and saves and restores it. The group's leader decides and writes.
class Checkpointer {
 public:
  Checkpointer(Fold& fold, TrainingState& state, Optimizer& optimizer)
      : fold_(fold), state_(state), optimizer_(optimizer), store_(fold.files.checkpoints, fold.job.staging) {}

  /// Resumes from the newest intact checkpoint, if there is one.
  void resume();

  enum Action { none, save, stop, save_trained };
  /// The action that is due now, in this member's view. Throws if the last checkpoint could not be written.
  Action due_action();
  /// Call between two steps. The actions are:
  /// - save: copies the state, and writes it in a background thread;
  /// - stop: writes the state, and throws Stopped;
  /// - save_trained: at the end of training, writes the state without the optimizer, and waits for the disk.
  void carry_out(int action);

 private:
  Fold& fold_;
  TrainingState& state_;
  Optimizer& optimizer_;
  checkpoints::CheckpointStore store_;
  Json identity_;
  double last_saved_ = steady_seconds();
};

}  // namespace cleanfold::trainers
