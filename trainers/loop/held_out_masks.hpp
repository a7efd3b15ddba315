#pragma once

#include "trainers/loop/fold.hpp"
#include "trainers/masks/segment.hpp"

namespace cleanfold::trainers {

/// Writes a fold's outputs for held-out segmentation cases: masks/, and previews.json for the report.
class HeldOutMasks {
 public:
  explicit HeldOutMasks(const Fold& fold);

  /// Adds held-out case `index`, with its Outputs::values.
  void add(std::size_t index, const PredictedMask& mask, const std::vector<double>& values);
  /// For the leader, after all members have added their cases. The previews cover only the leader's cases.
  void publish() const;

 private:
  Json preview(int row, const PredictedMask& mask) const;

  const Fold& fold_;
  fs::path staged_;
  std::vector<std::string> stems_;
  std::vector<Json> spread_;
  std::multimap<double, Json> worst_;  // the worst cases not in spread_, by Dice
};

}  // namespace cleanfold::trainers
