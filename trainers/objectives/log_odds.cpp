#include "trainers/objectives/log_odds.hpp"

#include <ATen/ATen.h>

#include "folds/log_odds.hpp"

namespace cleanfold::trainers {

at::Tensor bounded(const at::Tensor& log_odds) {
  return log_odds.clamp(-folds::most_log_odds, folds::most_log_odds);
}

at::Tensor mean_log_odds(const at::Tensor& log_odds, std::int64_t axis) {
  return bounded(at::log_sigmoid(log_odds).logsumexp(axis) - at::log_sigmoid(-log_odds).logsumexp(axis));
}

}  // namespace cleanfold::trainers
