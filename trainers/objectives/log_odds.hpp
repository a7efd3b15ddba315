#pragma once

#include <ATen/core/Tensor.h>

namespace cleanfold::trainers {

/// Clamps to plus or minus `most_log_odds`, which stands for infinity.
at::Tensor bounded(const at::Tensor& log_odds);

/// The log-odds of the mean probability along `axis`.
at::Tensor mean_log_odds(const at::Tensor& log_odds, std::int64_t axis);

}  // namespace cleanfold::trainers
