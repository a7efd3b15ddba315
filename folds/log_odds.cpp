#include "folds/log_odds.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::folds {
namespace {

double log_sigmoid(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

// If all values are equal, the result is exactly that value, so ties between groups stay ties.
double log_mean_exp(const std::vector<double>& values) {
  const double largest = std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum / static_cast<double>(values.size()));
}

}  // namespace

std::vector<double> group_log_odds(std::span<const double> log_odds, std::size_t width,
                                   const std::vector<std::vector<std::size_t>>& members) {
  std::vector<double> means;
  if (log_odds.empty()) return means;
  for (const auto& rows : members) {
    for (std::size_t column = 0; column < width; ++column) {
      std::vector<double> log_yes, log_no;
      for (const std::size_t row : rows) {
        log_yes.push_back(log_sigmoid(log_odds[row * width + column]));
        log_no.push_back(log_sigmoid(-log_odds[row * width + column]));
      }
      means.push_back(log_mean_exp(log_yes) - log_mean_exp(log_no));
    }
  }
  return means;
}

}  // namespace cleanfold::folds
