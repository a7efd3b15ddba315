#pragma once

#include "trainers/operators/engine.hpp"

namespace cleanfold {

/// The sum of each sample's log-probabilities times its class's row of `coefficients`, over `weight`.
/// Log-probabilities with further axes are averaged over those. A coefficient of 0 adds 0, even for a class
/// that the model rules out with minus infinity.
at::Tensor cross_entropy(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes,
                         const at::Tensor& coefficients, double weight);

/// How many samples have their class as the first of their largest logits, in the logits' type.
at::Tensor count_hits(const kernels::Engine& engine, const at::Tensor& logits, const at::Tensor& classes);

/// From [batch, classes, ...] to [batch, classes].
at::Tensor mean_over_positions(const at::Tensor& values);

}  // namespace cleanfold
