#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <string_view>

namespace cleanfold {

/// The value of a cell under each convention that it is valid in. Neither depends on the locale.
struct NumberReadings {
  std::optional<double> with_point;  // 1,234.5
  std::optional<double> with_comma;  // 1.234,5

  bool ambiguous() const { return with_point && with_comma && std::islessgreater(*with_point, *with_comma); }
};

/// Reads signs, exponents, "inf", "nan", and thousands set off by the other mark, spaces or apostrophes.
NumberReadings read_number(std::string_view cell);

/// False for NaN, infinity and what would round to infinity.
inline bool fits_float32(double value) {
  return std::abs(value) < std::numeric_limits<float>::max() + 0x1p103;
}

}  // namespace cleanfold
