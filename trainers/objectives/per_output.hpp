#pragma once

#include <algorithm>
#include <cmath>

#include "trainers/objectives/objective.hpp"

namespace cleanfold::trainers {

/// The loss of a task with one target per output. With data.missing = "ignore", missing targets are NaN, and
/// a batch's loss is the mean over the known targets.
class PerOutput : public Objective {
 public:
  double weight_of(const tasks::Samples& samples, int row) const override {
    const auto targets = samples.targets_of(row);
    const auto known = std::ranges::count_if(targets, [](double target) { return !std::isnan(target); });
    return static_cast<double>(known) / static_cast<double>(targets.size());
  }

 protected:
  PerOutput(const ObjectiveSpec& spec, const settings::Settings& settings)
      : Objective(spec), has_unknowns_(settings.data.missing == "ignore") {}

  /// For each sample, the mean of `measure(targets)` over all outputs, where a missing target counts as 0.
  at::Tensor mean_over_outputs(const at::Tensor& targets, const auto& measure) const {
    if (!has_unknowns_) return measure(targets).mean(1);
    const at::Tensor unknown = targets.isnan();
    return measure(targets.masked_fill(unknown, 0)).masked_fill(unknown, 0).mean(1);
  }
  at::Tensor mean_over_known(const at::Tensor& targets, const auto& measure) const {
    const at::Tensor mean = mean_over_outputs(targets, measure);
    return has_unknowns_ ? mean / (1 - targets.isnan().to(mean.dtype()).mean(1)) : mean;
  }

 private:
  bool has_unknowns_;
};

}  // namespace cleanfold::trainers
