#include "trainers/feed/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace cleanfold::trainers {

Interval outlier_fences(const Reader& reader, std::span<const int> rows,
                        const std::function<void()>& heartbeat) {
  constexpr std::size_t max_rows = 512;
  constexpr std::size_t max_values = 1 << 20;
  const std::size_t count = std::min(rows.size(), max_rows);
  std::vector<float> sample;
  Random random(0);  // a fixed stride could hit only one column of the images
  for (std::size_t i = 0; i < count; ++i) {
    const std::span<const float> values = reader.read(rows[i * rows.size() / count]);
    if (values.size() <= max_values / count) {
      sample.insert(sample.end(), values.begin(), values.end());
    } else {
      for (std::size_t drawn = 0; drawn < max_values / count; ++drawn)
        sample.push_back(values[random.below(values.size())]);
    }
    heartbeat();
  }
  const auto ranked = [&](std::ptrdiff_t rank) -> double {
    std::ranges::nth_element(sample, sample.begin() + rank);
    return sample[rank];
  };
  const std::ptrdiff_t tail = std::ssize(sample) / 200;
  const double low = ranked(tail);
  const double high = ranked(std::ssize(sample) - 1 - tail);
  if (low == high) return {-HUGE_VAL, HUGE_VAL};
  const double length = high - low;
  // Rounding helps folds get equal bounds, so that they can share a frozen backbone's features.
  const double step = std::ldexp(0.5, std::ilogb(length));
  return {step * std::floor((low - length) / step), step * std::ceil((high + length) / step)};
}

}  // namespace cleanfold::trainers
