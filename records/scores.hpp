#pragma once

#include "base/json.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::records {

// Metrics are stored as two JSON objects, keyed by name: the values (null if undefined), and the reasons why
// values are undefined.

Json metric_values(const std::vector<tasks::Metric>& metrics);
Json metric_reasons(const std::vector<tasks::Metric>& metrics);
std::vector<tasks::Metric> metrics_from(const Json& values, const Json& reasons = Json::object());

}  // namespace cleanfold::records
