#pragma once

#include <functional>
#include <string>
#include <vector>

#include "folds/scoring.hpp"

namespace cleanfold {

/// From how often each unit is drawn to the metric, or NaN where it is undefined.
using WeightedMetric = std::function<double(const std::vector<int>& weights)>;

/// What score() would give for `metric` if the sample in outputs.rows[i] were there weights[units[i]] times.
/// The metric is not one of groups. Whatever does not depend on the weights, such as sorting, is done once,
/// so a call takes linear time.
WeightedMetric weighted_metric(const Samples& samples, const Outputs& outputs, const std::string& metric,
                               const std::vector<int>& units);

/// Whether the metric depends on the order of the samples' scores.
bool is_ranking_metric(const std::string& metric);

}  // namespace cleanfold
