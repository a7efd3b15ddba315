#pragma once

#include "tasks/task.hpp"

namespace cleanfold::tasks {

/// One class for each sample.
class Classification : public Task {
 public:
  explicit Classification(TaskTraits traits = classification_traits()) : Task(std::move(traits)) {}
  static TaskTraits classification_traits();

  std::string describe(const Samples& samples) const override;
  Texts tally(const Samples& samples, const std::vector<int>& rows) const override;
  Strata strata(const Samples& samples, const std::vector<int>& rows) const override;
  std::string default_metric(std::size_t outputs) const override;
  std::vector<Metric> score(const Samples& samples, const Outputs& outputs) const override;
  WeightedMetric weighted(const Samples& samples, const Outputs& outputs, const std::string& metric,
                          const std::vector<int>& units) const override;
  std::optional<double> loss_of(const Samples& samples, int row,
                                std::span<const double> values) const override;
  std::optional<Flag> check_learning(const Samples& samples, const LearningCurve& curve,
                                     const Outputs& held_out,
                                     const std::vector<Metric>& metrics) const override;
  Texts columns(const Samples& samples) const override;
  Texts cells(const Samples& samples, const SampleOutput& output, bool labelled) const override;
  std::vector<Mistake> mistakes(const Samples& samples, const Outputs& outputs) const override;
};

}  // namespace cleanfold::tasks
