#pragma once

#include <deque>
#include <future>

#include "trainers/loop/batches.hpp"
#include "trainers/loop/frozen_body.hpp"

namespace c10 {
class ThreadPool;
}

namespace cleanfold {

struct Batch {
  std::vector<int> rows;
  std::vector<RawMicrobatch> microbatches;  // this member's
  /// What makes its loss comparable with other batches'. One of a rare class has a large loss by design.
  double loss_factor = 1;
};

/// A fold's training batches. For a GPU that does not hold the samples, another thread reads them ahead.
class Loader {
 public:
  Loader(Fold& fold, const FrozenBody& frozen);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  std::int64_t steps_per_epoch() const { return order_.steps_per_epoch(); }
  /// The samples of a full batch.
  std::size_t batch_size() { return order_.rows_at(0).size(); }

  /// For any step, and fastest for the one after the last.
  Batch take(std::int64_t step);
  Microbatch prepare(RawMicrobatch raw) const;
  /// This member's microbatches of a step.
  std::vector<Microbatch> microbatches_at(std::int64_t step);
  /// The whole process group's microbatches, as they go into a frozen body.
  std::vector<Microbatch> microbatches_for_diagnosis(std::int64_t step);

  /// As cuda.resident allows. For after a step, when LibTorch holds what training needs.
  void keep_samples_on_gpu();

 private:
  Batch read(std::int64_t step, std::span<const int> rows, bool for_diagnosis) const;
  std::vector<Microbatch> prepared(Batch batch) const;

  Fold& fold_;
  const FrozenBody& frozen_;
  BatchOrder order_;
  double mean_weight_;  // of the training part's samples, by their classes
  std::deque<std::pair<std::int64_t, std::future<Batch>>> ahead_;
  std::unique_ptr<c10::ThreadPool> thread_;  // last, so that it ends first
};

}  // namespace cleanfold
