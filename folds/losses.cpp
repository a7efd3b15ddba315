#include "folds/losses.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cleanfold {
namespace {

// Clipped as in scikit-learn, since a probability may have been rounded to 0.
double cost(double probability) {
  return -std::log(std::max(probability, std::numeric_limits<double>::epsilon()));
}

double loss_of(const Samples& samples, std::size_t row, std::span<const double> values) {
  if (samples.task == Task::classification) return cost(values[samples.labels[row]]);
  double sum = 0;
  double known = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double target = samples.targets[row * values.size() + i];
    if (std::isnan(target)) continue;
    ++known;
    sum += samples.task == Task::regression ? (values[i] - target) * (values[i] - target)
                                            : cost(target == 1 ? values[i] : 1 - values[i]);
  }
  return sum / known;
}

}  // namespace

std::vector<double> losses_of(const Samples& samples, const Outputs& outputs) {
  if (samples.task == Task::segmentation) return {};
  const std::size_t width = samples.classes.size();
  std::vector<double> losses;
  for (std::size_t i = 0; i < outputs.rows.size(); ++i)
    losses.push_back(loss_of(samples, outputs.rows[i], std::span(outputs.values).subspan(i * width, width)));
  return losses;
}

}  // namespace cleanfold
