#pragma once

#include <functional>

#include "trainers/amp/precision.hpp"
#include "trainers/objectives/objective.hpp"
#include "trainers/pass/microbatch.hpp"
#include "trainers/pass/operator_watch.hpp"

namespace cleanfold::trainers {

struct PassOptions {
  Precision precision = Precision::fp32;
  double scale = 1;
  /// Multiplies the gradient, as a broken device would. See injected_fault().
  std::optional<double> fault;
  OperatorWatch::Visitor on_operation;
  std::function<void(const at::Tensor& loss)> before_backward;
  /// If defined, a device scalar that replaces `scale`, as a CUDA graph would freeze a host number.
  at::Tensor device_scale;
};

/// The floating-point tensors of the result are in fp32 or fp64.
Output forward_pass(Model& model, const Microbatch& microbatch, const PassOptions& options);

struct PassResult {
  at::Tensor loss;  // the microbatch's contribution to the batch's loss
  at::Tensor logits;
};

/// Runs a microbatch forwards and backwards, and accumulates its scaled gradients in the parameters. Training
/// and replays both use this function, which makes a replay exact.
PassResult training_pass(Model& model, const Objective& objective, const Microbatch& microbatch,
                         const PassOptions& options);

}  // namespace cleanfold::trainers
