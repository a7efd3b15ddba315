#pragma once

#include "folds/scoring.hpp"

namespace cleanfold {

/// Stands for a probability of exactly 1, and its negative for 0, as JSON has no infinity.
inline constexpr double most_log_odds = 1e300;

/// For each list of `members`, which index the rows of `log_odds`, the log-odds of their mean probability in
/// each of the `width` columns. Empty if `log_odds` is.
std::vector<double> group_log_odds(std::span<const double> log_odds, std::size_t width,
                                   const std::vector<std::vector<std::size_t>>& members);

}  // namespace cleanfold
