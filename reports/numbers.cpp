#include "reports/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cleanfold {

Json finite_or_null(double value) {
  return std::isfinite(value) ? Json(value) : Json();
}

std::string format_score(double value, double like) {
  if (!std::isfinite(value)) return "undefined";
  if (std::abs(value) >= 1e9) return fmt::format("{:.3g}", value);
  const double size = std::abs(like);
  const int decimals = size >= 1000                  ? 1
                       : size < 0.01 && size > 1e-12 ? 1 - static_cast<int>(std::floor(std::log10(size)))
                                                     : 3;
  return fmt::format("{:.{}f}", value, decimals);
}

std::string format_difference(double value, double like) {
  return (std::isfinite(value) && !std::signbit(value) ? "+" : "") + format_score(value, like);
}

Estimate format_estimate(const Json& value, const Json& interval, bool is_difference) {
  double like = std::abs(number_or_nan(value));
  for (const Json& end : interval) like = std::max(like, std::abs(number_or_nan(end)));
  const auto format = [&](const Json& number) {
    return is_difference ? format_difference(number_or_nan(number), like)
                         : format_score(number_or_nan(number), like);
  };
  return {format(value), interval.is_null() ? "-" : format(interval[0]) + " to " + format(interval[1])};
}

std::string format_p(const Json& p) {
  return p.is_number() ? fmt::format("{:.2g}", p.get<double>()) : "-";
}

}  // namespace cleanfold
