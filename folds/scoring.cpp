#include "folds/scoring.hpp"

namespace cleanfold {

std::size_t values_per_sample(const Samples& samples) {
  return samples.classes.size() * (samples.task == Task::segmentation ? 3 : 1);
}

std::vector<std::string> metric_names(const Samples& samples) {
  std::vector<std::string> names;
  for (const Metric& metric : score(samples, {})) names.push_back(metric.name);
  return names;
}

std::vector<Metric> score(const Samples& samples, const Outputs& outputs) {
  return classification_metrics(as_predictions(samples, outputs), samples.classes, samples.positive);
}

Predictions as_predictions(const Samples& samples, const Outputs& outputs) {
  Predictions predictions{static_cast<int>(samples.classes.size()), {}, outputs.values, outputs.losses};
  for (const int row : outputs.rows) predictions.labels.push_back(samples.labels[row]);
  return predictions;
}

}  // namespace cleanfold
