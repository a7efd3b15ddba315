#pragma once

#include <string>

#include "records/test_results.hpp"
#include "tasks/metrics.hpp"

namespace cleanfold::reports {

/// format_score(), always with its sign.
std::string format_difference(double value, double like);

/// An estimate and its interval, all with the same decimals.
struct Estimate {
  std::string value;
  std::string interval;  // "0.880 to 0.940", or "-"
};
/// A difference is printed with its sign.
Estimate format_estimate(double value, const std::optional<records::Interval>& interval, bool is_difference);

/// "0.912 (0.880 to 0.940)", or the value alone.
std::string with_interval(double value, const std::optional<records::Interval>& interval);

/// Three significant digits of each; "-" for none.
std::string format_thresholds(const std::vector<double>& thresholds);

/// Two digits; "-" for NaN.
std::string format_p(double p);

}  // namespace cleanfold::reports
