#pragma once

#include "folds/case_names.hpp"
#include "tasks/task.hpp"

namespace cleanfold {

/// The names of the metrics that score() gives, in its order.
std::vector<std::string> metric_names(const Samples& samples);

/// The task's metrics, `loss` first. With groups, the same follow with `group_` in front.
std::vector<Metric> score(const Samples& samples, const Outputs& outputs);

/// Groups as samples, with the groups' names as ids. Scoring them gives the `group_` metrics.
struct Grouped {
  Samples samples;
  Outputs outputs;
};

/// The groups of `outputs.rows`, each with its mean prediction and target. Its loss is the cross-entropy of
/// that prediction, or for regression and segmentation the mean of its samples'. The samples have groups that
/// can be scored.
Grouped by_group(const Samples& samples, const Outputs& outputs);

/// Why no `group_` metric is defined in any fold, if so: a group whose samples differ has no label.
std::optional<std::string> why_groups_are_unscorable(const Samples& samples);

}  // namespace cleanfold
