#include "reports/numbers.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace cleanfold::reports {

std::string format_difference(double value, double like) {
  return (std::isfinite(value) && !std::signbit(value) ? "+" : "") + tasks::format_score(value, like);
}

Estimate format_estimate(double value, const std::optional<records::Interval>& interval, bool is_difference) {
  double like = std::abs(value);
  if (interval) like = std::max({like, std::abs(interval->front()), std::abs(interval->back())});
  const auto format = [&](double number) {
    return is_difference ? format_difference(number, like) : tasks::format_score(number, like);
  };
  return {format(value), interval ? format(interval->front()) + " to " + format(interval->back()) : "-"};
}

std::string with_interval(double value, const std::optional<records::Interval>& interval) {
  const Estimate estimate = format_estimate(value, interval, false);
  return interval ? fmt::format("{} ({})", estimate.value, estimate.interval) : estimate.value;
}

std::string format_thresholds(const std::vector<double>& thresholds) {
  return thresholds.empty() ? "-" : fmt::format("{:.3g}", fmt::join(thresholds, ", "));
}

std::string format_p(double p) {
  return std::isfinite(p) ? fmt::format("{:.2g}", p) : "-";
}

}  // namespace cleanfold::reports
