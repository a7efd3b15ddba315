#pragma once

#include "trainers/loop/frozen_body.hpp"
#include "trainers/loop/guard.hpp"
#include "trainers/loop/held_out_masks.hpp"

namespace cleanfold::trainers {

/// Evaluates a fold's network on samples that it does not train on. The members of a process group divide the
/// samples, so each is scored once. A non-finite output is passed to the Guard.
class Evaluator {
 public:
  /// `after_pass` is called often, with Progress::scored, and may throw to stop.
  Evaluator(Fold& fold, TrainingState& state, Guard& guard, FrozenBody& frozen, const std::vector<int>& rows,
            std::function<void(double)> after_pass);

  tasks::Outputs run();
  /// The regions whose mean Dice on these rows rises if only their largest component is kept.
  std::vector<int> choose_components();

 private:
  Microbatch microbatch_at(std::size_t index, bool for_diagnosis) const;
  std::map<int, double> gather_attention();
  Output forward(const Microbatch& microbatch, std::size_t index);
  at::Tensor score_microbatch(std::size_t index);
  PredictedMask segment_case(std::size_t index, bool may_mirror,
                             const std::function<void(const Microbatch&, const Output&, bool is_new)>& visit);
  at::Tensor score_case(std::size_t index);
  Microbatch culprit(std::size_t index);

  Fold& fold_;
  TrainingState& state_;
  Guard& guard_;
  FrozenBody& frozen_;
  const std::vector<int>& rows_;
  std::function<void(double)> after_pass_;
  bool held_out_;
  const PatchSampler* patches_;  // null unless cases are scored with a sliding window
  std::size_t pass_size_;        // samples, or windows of one case, per forward pass
  std::size_t piece_size_;       // samples per work item of a member
  std::optional<HeldOutMasks> masks_;
  at::Tensor attention_;  // with bags: for each sample of the run
  double scored_ = NAN;
};

}  // namespace cleanfold::trainers
