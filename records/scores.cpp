#include "records/scores.hpp"

namespace cleanfold::records {

Json metric_values(const std::vector<tasks::Metric>& metrics) {
  Json values = Json::object();
  for (const tasks::Metric& metric : metrics)
    values[metric.name] = metric.value ? Json(*metric.value) : Json();
  return values;
}

Json metric_reasons(const std::vector<tasks::Metric>& metrics) {
  Json reasons = Json::object();
  for (const tasks::Metric& metric : metrics) {
    if (!metric.value) reasons[metric.name] = metric.reason;
  }
  return reasons;
}

std::vector<tasks::Metric> metrics_from(const Json& values, const Json& reasons) {
  std::vector<tasks::Metric> metrics;
  for (const auto& [name, value] : values.items()) {
    metrics.push_back(
        {name, value.is_null() ? std::nullopt : std::optional(value.get<double>()), reasons.value(name, "")});
  }
  return metrics;
}

Json thresholds_to_json(const std::vector<double>& thresholds) {
  return thresholds.size() == 1 ? Json(thresholds.front()) : Json(thresholds);
}

std::vector<double> thresholds_in(const Json& object) {
  const Json stored = object.value("threshold", Json::array());
  return stored.is_array() ? stored.get<std::vector<double>>() : std::vector{stored.get<double>()};
}

}  // namespace cleanfold::records
