#pragma once

#include <ATen/core/Tensor.h>

#include "folds/samples.hpp"

namespace cleanfold {

/// [batch, outputs] in fp64: the log-odds of the probabilities that Objective::predictions() gives, taken
/// from the logits so that none is lost to rounding. Certainty is `most_log_odds`. [batch, 0] for a task that
/// does not score probabilities.
at::Tensor log_odds_of(Task task, const at::Tensor& logits);

/// The log-odds of the mean probability along `axis`.
at::Tensor mean_log_odds(const at::Tensor& log_odds, std::int64_t axis);

}  // namespace cleanfold
