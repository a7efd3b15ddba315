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

}  // namespace cleanfold::records
