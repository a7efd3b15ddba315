#include "folds/strata.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cleanfold {
namespace {

constexpr int bins = 10;

// The commoner value is then even too, since sizes are.
void add_rarer_value(const std::vector<double>& values, int label, Strata& strata) {
  const double rarer = std::ranges::count(values, 1.0) <= std::ranges::count(values, 0.0) ? 1 : 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == rarer) strata[i].push_back(label);
  }
}

// Equal values share a bin, so the order of the rows does not matter.
void add_bins(const std::vector<double>& values, int target, Strata& strata) {
  std::vector<double> sorted = values;
  std::erase_if(sorted, [](double value) { return std::isnan(value); });
  std::ranges::sort(sorted);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isnan(values[i])) continue;
    const auto rank = std::ranges::lower_bound(sorted, values[i]) - sorted.begin();
    strata[i].push_back(target * bins + static_cast<int>(rank * bins / std::ssize(sorted)));
  }
}

}  // namespace

Strata strata_of(const Samples& samples, const std::vector<int>& rows) {
  Strata strata(rows.size());
  if (samples.task == Task::classification || samples.task == Task::segmentation) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      strata[i] = {samples.task == Task::classification ? samples.labels[rows[i]] : 0};
    }
    return strata;
  }
  const std::size_t width = samples.classes.size();
  for (int column = 0; column < static_cast<int>(width); ++column) {
    std::vector<double> values;
    for (const int row : rows) values.push_back(samples.targets[row * width + column]);
    (samples.task == Task::multilabel ? add_rarer_value : add_bins)(values, column, strata);
  }
  return strata;
}

bool strata_are_classes(const Samples& samples) {
  return samples.task == Task::classification || samples.task == Task::multilabel;
}

std::vector<int> first_rows(std::size_t count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace cleanfold
