#pragma once

#include <cmath>
#include <numeric>
#include <vector>

namespace cleanfold::reports {

struct Moments {
  double mean;      // NaN for no values
  double variance;  // divided by n - 1; NaN for fewer than two values
};

inline Moments moments_of(const std::vector<double>& values) {
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return {mean, values.size() < 2 ? NAN : squares / (count - 1)};
}

}  // namespace cleanfold::reports
