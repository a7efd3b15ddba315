#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

namespace cleanfold::datasets {

/// The value of a cell with each decimal mark for which it is valid. Neither depends on the locale.
struct NumberReadings {
  std::optional<double> with_point;  // 1,234.5
  std::optional<double> with_comma;  // 1.234,5

  bool ambiguous() const { return with_point && with_comma && std::islessgreater(*with_point, *with_comma); }
};

/// Accepts signs, exponents, "inf" and "nan". Thousands may be separated by the other decimal mark, by spaces
/// or by apostrophes.
NumberReadings read_number(std::string_view cell);

/// False for NaN, infinity and what would round to infinity.
inline bool fits_float32(double value) {
  return std::abs(value) < std::numeric_limits<float>::max() + 0x1p103;
}

}  // namespace cleanfold::datasets
