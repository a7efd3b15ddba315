#pragma once

#include "checkpoints/store.hpp"
#include "records/history.hpp"
#include "trainers/amp/precision.hpp"
#include "trainers/amp/scaler.hpp"
#include "trainers/health/health.hpp"
#include "trainers/loop/timing.hpp"

namespace cleanfold::trainers {

/// The progress of training. Together with the seeds, it determines the whole random state.
struct Position {
  std::int64_t step = 0;     // batches that were applied or skipped
  std::int64_t applied = 0;  // optimizer steps; the learning rate schedule uses this count
  int epoch = 0;             // finished epochs

  // Totals of the current epoch.
  double loss_sum = 0;
  double hits = 0;
  double samples = 0;
  std::int64_t skipped = 0;
  Series gradient_norm;

  void start_next_epoch() { *this = {step, applied, epoch + 1}; }
  CLEANFOLD_JSON_FIELDS(Position, step, applied, epoch, loss_sum, hits, samples, skipped, gradient_norm)
};

/// The best epoch so far on the validation split.
struct BestEpoch {
  int epoch = 0;  // counted from 1; 0 before the first validation
  double value = NAN;
  CLEANFOLD_JSON_FIELDS(BestEpoch, epoch, value)
};

/// Everything that changes while a fold trains, apart from the model and the optimizer.
struct TrainingState {
  explicit TrainingState(const settings::Settings& settings);

  Position position;
  Precision precision;
  Scaler scaler;
  double rate_factor = 1;  // lowered by recoveries
  Health health;
  std::vector<records::Epoch> history;
  Timing timing;

  BestEpoch best;
  checkpoints::TensorMap best_weights;

  /// The rollback point after a divergence: the last saved state whose loss was calm.
  Position kept_position;
  checkpoints::TensorMap kept_weights;

  /// The scale that the loss is multiplied by: 1 unless training is in fp16.
  double loss_scale() const { return precision == Precision::fp16 ? scaler.scale : 1; }

  void save(checkpoints::Snapshot& snapshot) const;
  void load(const checkpoints::Snapshot& snapshot);
};

}  // namespace cleanfold::trainers
