#pragma once

#include "base/json.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::records {

// Metrics are stored as two JSON objects, keyed by name: the values (null if undefined), and the reasons why
// values are undefined.

Json metric_values(const std::vector<tasks::Metric>& metrics);
Json metric_reasons(const std::vector<tasks::Metric>& metrics);
std::vector<tasks::Metric> metrics_from(const Json& values, const Json& reasons = Json::object());

/// One threshold is stored as a number, and those of several labels as a list.
Json thresholds_to_json(const std::vector<double>& thresholds);
/// Those under the key "threshold", if there is one.
std::vector<double> thresholds_in(const Json& object);

}  // namespace cleanfold::records
