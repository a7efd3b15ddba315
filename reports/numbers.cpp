#include "reports/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cleanfold {

std::string format_difference(double value, double like) {
  return (std::isfinite(value) && !std::signbit(value) ? "+" : "") + format_score(value, like);
}

Estimate format_estimate(double value, const std::optional<Interval>& interval, bool is_difference) {
  double like = std::abs(value);
  if (interval) like = std::max({like, std::abs(interval->front()), std::abs(interval->back())});
  const auto format = [&](double number) {
    return is_difference ? format_difference(number, like) : format_score(number, like);
  };
  return {format(value), interval ? format(interval->front()) + " to " + format(interval->back()) : "-"};
}

std::string format_p(double p) {
  return std::isfinite(p) ? fmt::format("{:.2g}", p) : "-";
}

}  // namespace cleanfold
