#pragma once

#include <string>

#include "base/json.hpp"

namespace cleanfold {

Json finite_or_null(double value);

/// With three decimals, or with as many as a score of the size of `like` needs to show two digits.
/// "undefined" for NaN.
std::string format_score(double value, double like);
inline std::string format_score(double value) {
  return format_score(value, value);
}
/// The same, always with its sign.
std::string format_difference(double value, double like);

/// An estimate and its interval, all with the same decimals.
struct Estimate {
  std::string value;
  std::string interval;  // "0.880 to 0.940", or "-"
};
/// Either may be null. Differences carry their signs.
Estimate format_estimate(const Json& value, const Json& interval, bool is_difference);

/// Two digits; "-" for null.
std::string format_p(const Json& p);

}  // namespace cleanfold
