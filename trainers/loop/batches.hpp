#pragma once

#include <span>
#include <vector>

#include "base/random.hpp"
#include "trainers/feed/sampler.hpp"

namespace cleanfold::trainers {

/// The rows of each training step, as a function of the seeds and the step only. Every pass uses each row
/// once. BatchNorm cannot train on one sample, so a lone last one joins the previous batch or is left out.
class BatchOrder {
 public:
  enum class LoneSample { joins, left_out };

  BatchOrder(std::vector<int> rows, int batch_size, const Seeds& seeds, LoneSample lone = LoneSample::joins);

  /// From now on, each pass has equally many samples of each class that occurs: a rare class's rows are
  /// repeated evenly, and a common class's are a new random part. `labels` has each row's class.
  void balance(const std::vector<int>& labels);

  std::int64_t steps_per_pass() const { return steps_per_pass_; }
  /// The result is valid until the next call.
  std::span<const int> rows_at(std::int64_t step);

 private:
  std::vector<int> rows_of_pass(Random& random) const;

  std::vector<int> rows_;
  std::vector<std::vector<int>> classes_;  // the rows of each; empty unless they are balanced
  std::int64_t batch_size_;
  Seeds seeds_;
  LoneSample lone_;
  std::int64_t steps_per_pass_;
  std::int64_t shuffled_pass_ = -1;
  std::vector<int> shuffled_;
};

/// How long a fold trains, in steps. The last epoch may be shorter than the others.
struct TrainingLength {
  /// A final model may stop after `most_epochs`, before the end of its schedule.
  TrainingLength(const settings::Settings::Train& settings, std::int64_t steps_per_pass,
                 std::optional<int> most_epochs);

  int epochs() const;
  /// The learning rate's multiplier after `applied` optimizer steps. Skipped steps do not count.
  double schedule_factor(const settings::Settings::Train& settings, std::int64_t applied) const;

  std::int64_t steps_per_epoch, scheduled_steps, steps;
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
