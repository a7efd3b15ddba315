#include <algorithm>
#include <cmath>

#include "trainers/objectives/objective.hpp"

namespace cleanfold {
namespace {

std::vector<double> known_values(const Samples& samples, std::span<const int> rows, std::size_t output) {
  std::vector<double> values;
  for (const int row : rows) values.push_back(samples.targets[row * samples.classes.size() + output]);
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

// For each label, its absences over its presences.
std::vector<double> balanced_label_weights(const Samples& samples, std::span<const int> rows) {
  std::vector<double> weights;
  for (std::size_t label = 0; label < samples.classes.size(); ++label) {
    const std::vector<double> values = known_values(samples, rows, label);
    const auto present = static_cast<double>(std::ranges::count(values, 1));
    const double absent = static_cast<double>(values.size()) - present;
    weights.push_back(present > 0 && absent > 0 ? absent / present : 1);
  }
  return weights;
}

// How often each class occurs.
std::vector<double> count_classes(const Samples& samples, const MaskCache* masks, std::span<const int> rows) {
  std::vector<double> counts(samples.classes.size());
  for (const int row : rows) {
    if (samples.task == Task::classification) {
      ++counts[samples.labels[row]];
    } else {
      const std::vector<std::int64_t> positions = masks->class_counts(row);
      for (std::size_t c = 0; c < counts.size(); ++c) counts[c] += static_cast<double>(positions[c]);
    }
  }
  return counts;
}

std::vector<double> balanced_weights(const Samples& samples, const MaskCache* masks,
                                     std::span<const int> rows) {
  if (samples.task == Task::multilabel) return balanced_label_weights(samples, rows);
  std::vector<double> weights = count_classes(samples, masks, rows);
  double total = 0;
  for (const double count : weights) total += count;
  for (double& weight : weights)
    weight = weight > 0 ? total / (static_cast<double>(weights.size()) * weight) : 1;
  return weights;
}

void standardize_targets(const Samples& samples, std::span<const int> rows, ObjectiveSpec& spec) {
  for (std::size_t c = 0; c < samples.classes.size(); ++c) {
    const std::vector<double> values = known_values(samples, rows, c);
    if (values.empty()) continue;
    double sum = 0;
    double squares = 0;
    for (const double value : values) sum += value;
    spec.mean[c] = sum / static_cast<double>(values.size());
    for (const double value : values) squares += std::pow(value - spec.mean[c], 2);
    const double deviation = std::sqrt(squares / static_cast<double>(values.size()));
    if (deviation > 1e-12 * std::abs(spec.mean[c])) spec.std[c] = deviation;
  }
}

}  // namespace

ObjectiveSpec fit_objective(const Settings& settings, const Samples& samples, const MaskCache* masks,
                            std::span<const int> train_rows) {
  ObjectiveSpec spec{std::vector<double>(samples.classes.size(), 1)};
  const WordOrNumbers& asked = settings.train.class_weights;
  if (samples.task == Task::regression) {
    spec.mean.resize(samples.classes.size(), 0);
    spec.std.resize(samples.classes.size(), 1);
    // A user's model may have been trained to give the targets' own units.
    if (settings.model.file.empty()) standardize_targets(samples, train_rows, spec);
  } else if (asked.word != "none") {
    spec.class_weights = asked.word.empty() ? asked.numbers : balanced_weights(samples, masks, train_rows);
  }
  return spec;
}

}  // namespace cleanfold
