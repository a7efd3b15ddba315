#include <cmath>

#include "trainers/tasks/objective.hpp"

namespace cleanfold {
namespace {

// How often each class, or each label, occurs.
std::vector<double> count_classes(const Samples& samples, const MaskCache* masks, std::span<const int> rows) {
  std::vector<double> counts(samples.classes.size());
  for (const int row : rows) {
    if (samples.task == Task::classification) {
      ++counts[samples.labels[row]];
    } else if (samples.task == Task::multilabel) {
      for (std::size_t c = 0; c < counts.size(); ++c) counts[c] += samples.targets[row * counts.size() + c];
    } else {
      const std::vector<std::int64_t> positions = masks->class_counts(row);
      for (std::size_t c = 0; c < counts.size(); ++c) counts[c] += static_cast<double>(positions[c]);
    }
  }
  return counts;
}

std::vector<double> balanced_weights(const Samples& samples, const MaskCache* masks,
                                     std::span<const int> rows) {
  std::vector<double> weights = count_classes(samples, masks, rows);
  double total = 0;
  for (const double count : weights) total += count;
  const auto size = static_cast<double>(rows.size());
  for (double& weight : weights) {
    const double count = weight;
    if (samples.task == Task::multilabel) {
      weight = count > 0 && count < size ? (size - count) / count : 1;
    } else {
      weight = count > 0 ? total / (static_cast<double>(weights.size()) * count) : 1;
    }
  }
  return weights;
}

void standardize_targets(const Samples& samples, std::span<const int> rows, ObjectiveSpec& spec) {
  const std::size_t count = samples.classes.size();
  for (std::size_t c = 0; c < count; ++c) {
    double sum = 0;
    double squares = 0;
    for (const int row : rows) sum += samples.targets[row * count + c];
    spec.mean[c] = sum / static_cast<double>(rows.size());
    for (const int row : rows) squares += std::pow(samples.targets[row * count + c] - spec.mean[c], 2);
    const double deviation = std::sqrt(squares / static_cast<double>(rows.size()));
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
