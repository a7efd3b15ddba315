#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// The rows of each training step, as a function of the seeds and the step only. Every epoch uses each row
/// once. A last batch of one sample is merged into the previous batch, as BatchNorm cannot train on one
/// sample.
class BatchOrder {
 public:
  BatchOrder(std::vector<int> rows, int batch_size, const Seeds& seeds);

  std::int64_t steps_per_epoch() const { return steps_per_epoch_; }
  /// The result is valid until the next call.
  std::span<const int> rows_at(std::int64_t step);

 private:
  std::vector<int> rows_;
  std::int64_t batch_size_;
  Seeds seeds_;
  std::int64_t steps_per_epoch_;
  std::int64_t shuffled_epoch_ = -1;
  std::vector<int> shuffled_;
};

/// The intended maximum size of a microbatch, when a batch is split into `microbatches`.
int microbatch_size(int batch_size, int microbatches);

inline int microbatch_size(const Batching& batching) {
  return microbatch_size(batching.batch_size, batching.microbatches);
}

/// Splits a batch evenly into as few microbatches as microbatch_size() allows. Avoids microbatches of one
/// sample, unless microbatch_size() is 1.
std::vector<std::span<const int>> split_batch(std::span<const int> rows, int batch_size, int microbatches);

}  // namespace cleanfold::trainers
