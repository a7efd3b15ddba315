#pragma once

#include "trainers/loop/frozen_body.hpp"
#include "trainers/loop/guard.hpp"
#include "trainers/loop/held_out_masks.hpp"

namespace cleanfold {

/// Runs a fold's network over samples that it does not train on. A process group shares them out, and each is
/// scored once. A non-finite output goes to the guard.
class Evaluator {
 public:
  /// `after_pass` is called often, and may throw to stop.
  Evaluator(Fold& fold, TrainingState& state, Guard& guard, FrozenBody& frozen, const std::vector<int>& rows,
            std::function<void()> after_pass);

  Outputs run();

 private:
  Microbatch microbatch_at(std::size_t index, bool past_body) const;
  Output forward(const Microbatch& microbatch, std::size_t index);
  at::Tensor score_microbatch(std::size_t index);
  at::Tensor score_case(std::size_t index);
  Microbatch culprit(std::size_t index);

  Fold& fold_;
  TrainingState& state_;
  Guard& guard_;
  FrozenBody& frozen_;
  const std::vector<int>& rows_;
  std::function<void()> after_pass_;
  bool held_out_;
  const PatchSampler* patches_;  // if cases are scored by a sliding window
  std::size_t pass_size_;        // samples, or windows of one case
  std::size_t piece_size_;       // the samples that one member takes at a time
  std::optional<HeldOutMasks> masks_;
};

}  // namespace cleanfold
