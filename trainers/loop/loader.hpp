#pragma once

#include <deque>
#include <future>

#include "trainers/loop/batches.hpp"
#include "trainers/loop/frozen_body.hpp"

namespace c10 {
class ThreadPool;
}

namespace cleanfold::trainers {

struct Batch {
  std::vector<int> rows;
  std::vector<RawMicrobatch> microbatches;  // only this member's microbatches
  /// Multiplies the loss to make it comparable between batches. With class weights, a batch of a rare class
  /// has a large loss by design.
  double loss_factor = 1;
};

/// Loads a fold's training batches. On a GPU, a background thread prefetches them, unless the samples are
/// kept on the GPU.
class Loader {
 public:
  Loader(Fold& fold, const FrozenBody& frozen);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  std::int64_t steps_per_pass() const { return order_.steps_per_pass(); }
  /// The number of samples in a full batch.
  std::size_t batch_size() { return order_.rows_at(0).size(); }

  /// Works for any step, and is fastest for consecutive steps.
  Batch take(std::int64_t step);
  Microbatch prepare(RawMicrobatch raw) const;
  /// This member's microbatches of a step.
  std::vector<Microbatch> microbatches_at(std::int64_t step);
  /// The whole process group's microbatches, with the original inputs instead of a frozen body's features.
  std::vector<Microbatch> microbatches_for_diagnosis(std::int64_t step);

  /// Keeps the samples on the GPU if cuda.resident allows. Call after a step, when LibTorch has already
  /// allocated the memory that training needs.
  void keep_samples_on_gpu();

 private:
  Batch read(std::int64_t step, std::span<const int> rows, bool for_diagnosis) const;
  std::vector<Microbatch> prepared(Batch batch) const;

  Fold& fold_;
  const FrozenBody& frozen_;
  BatchOrder order_;
  double mean_weight_;  // the mean of Objective::weight_of() over the training rows
  std::deque<std::pair<std::int64_t, std::future<Batch>>> ahead_;
  std::unique_ptr<c10::ThreadPool> thread_;  // declared last, so that it is destroyed first
};

}  // namespace cleanfold::trainers
