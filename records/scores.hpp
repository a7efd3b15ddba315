#pragma once

#include "base/json.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold {

// Metrics are stored as two JSON objects, keyed by name: the values (null if undefined), and the reasons why
// values are undefined.

Json metric_values(const std::vector<Metric>& metrics);
Json metric_reasons(const std::vector<Metric>& metrics);
std::vector<Metric> metrics_from(const Json& values, const Json& reasons = Json::object());

}  // namespace cleanfold
