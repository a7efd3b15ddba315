#pragma once

#include "folds/scoring.hpp"

namespace cleanfold::folds {

/// The log-odds for a probability of exactly 1; its negative is for 0. JSON cannot store infinity.
inline constexpr double most_log_odds = 1e300;

/// The log-odds of each group's mean probability, in each of the `width` columns. `members` lists each
/// group's rows of `log_odds`. Empty if `log_odds` is empty.
std::vector<double> group_log_odds(std::span<const double> log_odds, std::size_t width,
                                   const std::vector<std::vector<std::size_t>>& members);

}  // namespace cleanfold::folds
