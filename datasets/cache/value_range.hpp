#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "datasets/cache/sample_cache.hpp"

namespace cleanfold::datasets {

/// The range of a file's values according to its header. The default is unbounded.
struct ValueRange {
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool whole = false;

  static ValueRange of_bits(int bits, bool is_signed) {
    const double count = std::ldexp(1, bits);
    return is_signed ? ValueRange{-count / 2, count / 2 - 1, true} : ValueRange{0, count - 1, true};
  }

  ValueRange joined(const ValueRange& other) const {
    return {std::min(low, other.low), std::max(high, other.high), whole && other.whole};
  }

  /// The range over all channels after preprocess.window.
  ValueRange windowed(const std::vector<std::vector<double>>& windows) const {
    ValueRange all = windowed(windows.front());
    for (const std::vector<double>& window : windows) all = all.joined(windowed(window));
    return all;
  }

  /// The range after a window, which may be empty. It includes the window's low end, which padding uses.
  ValueRange windowed(const std::vector<double>& window) const {
    if (window.empty()) return *this;
    const double top = std::clamp(high, window[0], window[1]);
    return {window[0], top, whole && window[0] == std::floor(window[0]) && top == std::floor(top)};
  }

  /// The narrowest integer type that holds every value, else float32.
  ElementType type() const {
    if (!whole) return ElementType::float32;
    if (low >= 0 && high <= 65535) return high <= 255 ? ElementType::uint8 : ElementType::uint16;
    return low >= -32768 && high <= 32767 ? ElementType::int16 : ElementType::float32;
  }
};

}  // namespace cleanfold::datasets
