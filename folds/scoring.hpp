#pragma once

#include "folds/case_names.hpp"
#include "tasks/task.hpp"

namespace cleanfold::folds {

/// The names of the metrics that score() gives, in its order.
std::vector<std::string> metric_names(const tasks::Samples& samples);

/// The task's metrics, `loss` first. If there are groups, the same metrics follow with the prefix `group_`.
std::vector<tasks::Metric> score(const tasks::Samples& samples, const tasks::Outputs& outputs);

/// Groups as samples, with the groups' names as ids. Scoring them gives the `group_` metrics.
struct Grouped {
  tasks::Samples samples;
  tasks::Outputs outputs;
  std::vector<std::vector<std::size_t>> members;  // of each group: indices into the samples' Outputs
  std::vector<bool> labelled;                     // false for a group whose samples differ in their labels
};

enum class Mixed { left_out, kept };

/// Aggregates `outputs.rows` by group, as Samples::group_rules say. A group's loss is that of its prediction;
/// for the means of regression and segmentation it is the mean loss of its samples. The samples must have
/// groups.
Grouped by_group(const tasks::Samples& samples, const tasks::Outputs& outputs,
                 Mixed mixed_groups = Mixed::left_out);

/// The reason, if no fold can have `group_` metrics: a group whose samples differ in label has no label.
std::optional<std::string> why_groups_are_unscorable(const tasks::Samples& samples);

}  // namespace cleanfold::folds
