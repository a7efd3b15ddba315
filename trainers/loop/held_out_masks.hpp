#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/loop/sliding_window.hpp"

namespace cleanfold {

/// What a fold leaves of its held-out cases beside their scores: masks/, and previews.json for the report.
class HeldOutMasks {
 public:
  explicit HeldOutMasks(const Fold& fold);

  /// Takes the `index`th held-out case. `classes` lie on its original grid, and `counts` are their overlap.
  void add(std::size_t index, const SlidingWindow& sliding_window, const at::Tensor& classes,
           std::span<const double> counts);
  /// For the leader, once all members have added theirs. The previews are of its own cases.
  void publish() const;

 private:
  Json preview(int row, const SlidingWindow& sliding_window) const;

  const Fold& fold_;
  fs::path staged_;
  std::vector<std::string> stems_;
  std::vector<Json> spread_;
  std::multimap<double, Json> worst_;  // of the others, by Dice
};

}  // namespace cleanfold
