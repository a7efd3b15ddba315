#include "tasks/task.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"

namespace cleanfold::tasks {

// Defined in classification.cpp, multilabel.cpp and so on.
const Task& classification_task();
const Task& multilabel_task();
const Task& regression_task();
const Task& segmentation_task();
const Task& ordinal_task();

const std::vector<const Task*>& all_tasks() {
  static const std::vector tasks = {&classification_task(), &multilabel_task(), &regression_task(),
                                    &segmentation_task(), &ordinal_task()};
  return tasks;
}

TargetTraits TargetTraits::of(Target target) {
  switch (target) {
    case Target::one_class:
      return {.has_classes = true, .classifies_samples = true, .is_exclusive = true};
    case Target::label_set:
      return {.has_classes = true,
              .classifies_samples = true,
              .has_target_columns = true,
              .has_several_labels = true};
    case Target::numbers:
      return {.has_target_columns = true, .has_units = true};
    case Target::mask:
      return {.has_classes = true, .is_exclusive = true, .has_masks = true};
  }
  throw std::logic_error("no such kind of target");
}

const Task& default_task() {
  return *all_tasks().front();
}

const Task* find_task(std::string_view name) {
  const auto found = std::ranges::find(all_tasks(), name, &Task::name);
  return found == all_tasks().end() ? nullptr : *found;
}

const Task& task_named(std::string_view name) {
  if (const Task* task = find_task(name)) return *task;
  throw InputError(fmt::format(R"(this cleanfold has no task "{}"; use a newer one)", name));
}

Predictions as_predictions(const Samples& samples, const Outputs& outputs) {
  Predictions predictions{static_cast<int>(samples.classes.size()), {}, outputs.values, outputs.losses};
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    predictions.labels.push_back(samples.labels[outputs.rows[i]]);
    predictions.decisions.push_back(SampleOutput(outputs, i).predicted_class(samples));
  }
  return predictions;
}

Estimates as_estimates(const Samples& samples, const Outputs& outputs) {
  Estimates estimates{.width = samples.classes.size(), .predicted = outputs.values, .losses = outputs.losses};
  for (const int row : outputs.rows)
    std::ranges::copy(samples.targets_of(row), std::back_inserter(estimates.truth));
  for (std::size_t i = 0; samples.task->has_several_labels && i < outputs.values.size(); ++i)
    estimates.decisions.push_back(
        SampleOutput(outputs, i / estimates.width).predicts(i % estimates.width) ? 1 : 0);
  return estimates;
}

WeightedMetric weighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                               const std::vector<int>& units) {
  return metric == "loss" ? weighted_mean(outputs.losses, units)
                          : samples.task->weighted(samples, outputs, metric, units);
}

Metric unweighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                         const std::string& reason) {
  if (outputs.rows.empty()) return {metric, {}, "there are no samples"};
  if (!std::ranges::all_of(outputs.values, [](double value) { return std::isfinite(value); }))
    return {metric, {}, "a prediction is not finite"};
  const double value = weighted_metric(samples, outputs, metric, std::vector<int>(outputs.rows.size()))({1});
  return std::isfinite(value) ? Metric{metric, value} : Metric{metric, {}, reason};
}

std::vector<double> losses_of(const Samples& samples, const Outputs& outputs) {
  const std::size_t width = values_per_sample(samples);
  std::vector<double> losses;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i) {
    const auto loss =
        samples.task->loss_of(samples, outputs.rows[i], std::span(outputs.values).subspan(i * width, width));
    if (!loss) return {};
    losses.push_back(*loss);
  }
  return losses;
}

}  // namespace cleanfold::tasks
