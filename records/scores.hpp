#pragma once

#include "base/json.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold {

// Metrics are stored as two objects by their names: the values, with null if undefined, and the reasons for
// those.

Json metric_values(const std::vector<Metric>& metrics);
Json metric_reasons(const std::vector<Metric>& metrics);
std::vector<Metric> metrics_from(const Json& values, const Json& reasons = Json::object());

}  // namespace cleanfold
