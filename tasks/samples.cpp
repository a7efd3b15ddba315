#include "tasks/samples.hpp"

#include <algorithm>
#include <cmath>

#include "tasks/task.hpp"

namespace cleanfold::tasks {

std::vector<double> Samples::known_targets(std::span<const int> rows, std::size_t column) const {
  std::vector<double> values;
  for (const int row : rows) {
    if (const double value = targets_of(row)[column]; !std::isnan(value)) values.push_back(value);
  }
  return values;
}

void Outputs::set_thresholds(const std::vector<double>& chosen) {
  if (chosen.empty()) return;
  thresholds.resize(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) thresholds[i] = chosen[i % chosen.size()];
}

Outputs Outputs::select(std::span<const std::size_t> indices) const {
  const auto part_of = [&]<class T>(const std::vector<T>& all) {
    const std::size_t width = rows.empty() ? 0 : all.size() / rows.size();
    std::vector<T> part;
    for (const std::size_t i : indices)
      std::ranges::copy(std::span(all).subspan(i * width, width), std::back_inserter(part));
    return part;
  };
  return {part_of(rows), part_of(values), part_of(losses), part_of(log_odds), part_of(thresholds)};
}

SampleOutput::SampleOutput(const Outputs& outputs, std::size_t index) : row(outputs.rows[index]) {
  const std::size_t width = outputs.values.size() / outputs.rows.size();
  values = std::span(outputs.values).subspan(index * width, width);
  if (!outputs.thresholds.empty()) thresholds = std::span(outputs.thresholds).subspan(index * width, width);
}

int SampleOutput::predicted_class(const Samples& samples) const {
  if (thresholds.empty()) return samples.task->decide(values);
  return predicts(samples.positive) ? samples.positive : 1 - samples.positive;
}

bool SampleOutput::predicts(std::size_t label) const {
  return thresholds.empty() ? values[label] > default_threshold : values[label] >= thresholds[label];
}

}  // namespace cleanfold::tasks
