#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/state.hpp"

namespace cleanfold {

/// The features that a frozen body gives for a fold's samples, computed once for all epochs. If neither the
/// weights nor the inputs depend on the fold, they are computed once for all folds and arms, and kept in the
/// cache. They come from fixed batches, so they are the same whoever computes them.
class FrozenBody {
 public:
  /// `pause` is called often while features are computed, and may throw to stop.
  FrozenBody(Fold& fold, TrainingState& state, std::function<void()> pause);

  /// Whether this fold reuses features. If not, update() does nothing.
  bool applies() const { return !rows_.empty(); }
  /// Makes the features those of the state's precision. The time counts as the fold's start, and is taken off
  /// `account`, if there is one.
  void update(double* account = nullptr);
  /// These samples, for the head alone.
  RawMicrobatch read(std::span<const int> rows) const;
  /// After update(). Like Sampler::prepare().
  Microbatch prepare(RawMicrobatch raw) const;

 private:
  TensorFile compute(std::size_t first_batch, std::size_t batches) const;
  fs::path shared_file() const;

  Fold& fold_;
  TrainingState& state_;
  std::function<void()> pause_;
  bool shared_ = false;
  std::size_t batch_size_ = 1;
  std::vector<int> rows_;    // of the features
  std::vector<int> places_;  // each sample's among them
  std::optional<Precision> precision_;
  at::Tensor features_;
};

}  // namespace cleanfold
