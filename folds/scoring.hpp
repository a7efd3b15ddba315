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
};

/// Aggregates `outputs.rows` by group: the mean prediction and the mean target. A group's loss is the
/// cross-entropy of its mean prediction; for regression and segmentation it is the mean loss of its samples.
/// The samples must have groups that can be scored.
Grouped by_group(const tasks::Samples& samples, const tasks::Outputs& outputs);

/// The reason, if no fold can have `group_` metrics: a group whose samples differ in label has no label.
std::optional<std::string> why_groups_are_unscorable(const tasks::Samples& samples);

}  // namespace cleanfold::folds
