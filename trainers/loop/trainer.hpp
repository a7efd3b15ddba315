#pragma once

#include "trainers/loop/batches.hpp"
#include "trainers/loop/guard.hpp"
#include "trainers/loop/journal.hpp"

namespace cleanfold {

/// Thrown once a stop was asked for and the checkpoint is written.
class Stopped : public std::exception {};

/// Trains one fold and scores it.
class Trainer {
 public:
  explicit Trainer(Fold& fold);

  /// Goes on from the newest whole checkpoint, if there is one.
  void resume();
  /// Trains to the end, leaves the chosen epoch's weights in the model, and returns the held-out
  /// predictions. Throws Stopped or NumericFailure.
  Outputs run();

  TrainingState& state() { return state_; }
  std::int64_t optimizer_steps() { return stepper_.optimizer().steps(); }

 private:
  bool finished() const;
  void step();
  std::vector<Part> parts_of(std::span<const int> rows, bool whole_team);
  void close_epoch();
  void validate(Json& line);
  Outputs evaluate(const std::vector<int>& rows, const char* phase);
  void checkpoint_if_due();

  Fold& fold_;
  const Settings& settings_;
  TrainingState state_;
  BatchOrder batches_;
  Stepper stepper_;
  Guard guard_;
  Journal journal_;
  CheckpointStore checkpoints_;
  double last_checkpoint_ = steady_seconds();
};

/// Each metric's value, or null.
Json metric_values(const std::vector<Metric>& metrics);

}  // namespace cleanfold
