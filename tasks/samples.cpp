#include "tasks/samples.hpp"

#include <cmath>

namespace cleanfold::tasks {

std::vector<double> Samples::known_targets(std::span<const int> rows, std::size_t column) const {
  std::vector<double> values;
  for (const int row : rows) {
    if (const double value = targets_of(row)[column]; !std::isnan(value)) values.push_back(value);
  }
  return values;
}

}  // namespace cleanfold::tasks
