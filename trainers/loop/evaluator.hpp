#pragma once

#include "trainers/loop/frozen_body.hpp"
#include "trainers/loop/guard.hpp"
#include "trainers/loop/held_out_masks.hpp"

namespace cleanfold::trainers {

/// Evaluates a fold's network on samples that it does not train on. The members of a process group divide the
/// samples, so each is scored once. A non-finite output is passed to the Guard.
class Evaluator {
 public:
  /// `after_pass` is called often, and may throw to stop.
  Evaluator(Fold& fold, TrainingState& state, Guard& guard, FrozenBody& frozen, const std::vector<int>& rows,
            std::function<void()> after_pass);

  tasks::Outputs run();

 private:
  Microbatch microbatch_at(std::size_t index, bool inputs_are_features) const;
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
  const PatchSampler* patches_;  // null unless cases are scored with a sliding window
  std::size_t pass_size_;        // samples, or windows of one case, per forward pass
  std::size_t piece_size_;       // samples per work item of a member
  std::optional<HeldOutMasks> masks_;
};

}  // namespace cleanfold::trainers
