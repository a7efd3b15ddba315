#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold::trainers {

/// Caches the features that a frozen body gives for a fold's samples, so that they are computed once for all
/// epochs. If neither the weights nor the inputs depend on the fold, all folds and arms share one file in the
/// cache. The batches are fixed, so every process computes the same features.
class FrozenBody {
 public:
  /// `pause` is called often while features are computed, and may throw to stop.
  FrozenBody(Fold& fold, TrainingState& state, std::function<void()> pause);

  /// Whether this fold reuses features. If not, update() does nothing.
  bool applies() const { return !rows_.empty(); }
  /// Computes the features in the state's current precision, if they are not cached yet. The time is added to
  /// Timing::start, and subtracted from `account` unless that is null.
  void update(double* account = nullptr);
  /// A microbatch of these rows that runs only through the head. See Sampler::select().
  RawMicrobatch read(std::span<const int> rows, const std::optional<Seeds>& of_step = std::nullopt) const;
  /// Like Sampler::prepare(). Call after update().
  Microbatch prepare(RawMicrobatch raw) const;

 private:
  checkpoints::TensorFile compute(std::size_t first_batch, std::size_t batches) const;
  fs::path shared_file() const;

  Fold& fold_;
  TrainingState& state_;
  std::function<void()> pause_;
  bool shared_ = false;
  std::size_t batch_size_ = 1;
  std::vector<int> rows_;    // the rows that have features
  std::vector<int> places_;  // for each sample, its index in rows_
  std::optional<Precision> precision_;
  at::Tensor features_;
};

}  // namespace cleanfold::trainers
