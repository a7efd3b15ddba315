#pragma once

#include "trainers/operators/engine.hpp"

namespace cleanfold::trainers {

/// The sum over the samples of dot(log-probabilities, coefficients[class]), divided by `weight`.
/// Log-probabilities are averaged over any further axes. A coefficient of 0 adds 0, even if the logit is
/// minus infinity.
at::Tensor cross_entropy(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes,
                         const at::Tensor& coefficients, double weight);

/// The number of samples whose argmax is their class, in the logits' dtype. The first maximum wins a tie.
at::Tensor count_hits(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes);

/// Averages [batch, classes, ...] to [batch, classes].
at::Tensor mean_over_positions(const at::Tensor& values);

}  // namespace cleanfold::trainers
