#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"

namespace cleanfold {

/// Which rows each step trains on: a function of the seeds and the step alone. Every epoch has each row
/// once. A lone last sample joins the batch before it, since BatchNorm cannot learn from one.
class BatchOrder {
 public:
  BatchOrder(std::vector<int> rows, int batch_size, const Seeds& seeds);

  std::int64_t steps_per_epoch() const { return steps_per_epoch_; }
  /// Valid until the next call.
  std::span<const int> rows_at(std::int64_t step);

 private:
  std::vector<int> rows_;
  std::int64_t batch_size_;
  Seeds seeds_;
  std::int64_t steps_per_epoch_;
  std::int64_t shuffled_epoch_ = -1;
  std::vector<int> shuffled_;
};

/// The most samples that one pass is meant to take, when a batch is split into `microbatches`.
int microbatch_size(int batch_size, int microbatches);

/// Splits a batch evenly into as few runs as microbatch_size() allows. No run is a lone sample
/// unless that is what was asked for.
std::vector<std::span<const int>> split_batch(std::span<const int> rows, int batch_size, int microbatches);

}  // namespace cleanfold
