#pragma once

#include <functional>

#include "trainers/amp/precision.hpp"
#include "trainers/objectives/objective.hpp"
#include "trainers/pass/microbatch.hpp"
#include "trainers/pass/operator_watch.hpp"

namespace cleanfold {

struct PassOptions {
  Precision precision = Precision::fp32;
  double scale = 1;
  /// Multiplies the gradient, as a broken device would. See injected_fault().
  std::optional<double> fault;
  OperatorWatch::Visitor on_operation;
  std::function<void(const at::Tensor& loss)> before_backward;
  /// If defined, a scalar on the device that stands for `scale`, as a CUDA graph would freeze a number.
  at::Tensor device_scale;
};

/// Its floating-point tensors are in fp32 or fp64.
Output forward_pass(Model& model, const Microbatch& microbatch, const PassOptions& options);

struct PassResult {
  at::Tensor loss;  // the microbatch's contribution to the batch's loss
  at::Tensor logits;
};

/// Runs a microbatch forwards and backwards, and adds its scaled gradients to the parameters'. Training and
/// replays both come through here, which is what makes a replay exact.
PassResult training_pass(Model& model, const Objective& objective, const Microbatch& microbatch,
                         const PassOptions& options);

}  // namespace cleanfold
