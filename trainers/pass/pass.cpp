#include "trainers/pass/pass.hpp"

#include <ATen/ATen.h>

#include "trainers/device/backend.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold::trainers {
namespace {

Output run_forward(Model& model, const Microbatch& microbatch, Precision precision) {
  seed_generators(microbatch.inputs.device(), microbatch.seed);
  const c10::IValue returned = [&]() -> c10::IValue {
    if (microbatch.inputs_are_outputs) return microbatch.inputs;
    const Autocast autocast(microbatch.inputs.device(), precision);
    if (microbatch.inputs_are_features) return model.head(microbatch.inputs);
    return model.run(microbatch.inputs, microbatch.named_inputs);
  }();
  const auto of_rows = [&](const at::Tensor& tensor) {
    const bool has_more_rows =
        microbatch.picked.defined() && tensor.dim() > 0 && tensor.size(0) == microbatch.inputs.size(0);
    const at::Tensor picked = has_more_rows ? tensor.index_select(0, microbatch.picked) : tensor;
    return picked.is_floating_point() ? picked.to(storage_type(precision)) : picked;
  };
  return model.output_of(map_tensors(returned, of_rows), microbatch.named_inputs);
}

}  // namespace

Output forward_pass(Model& model, const Microbatch& microbatch, const PassOptions& options) {
  const OperatorWatch watch(model, options.on_operation);
  return run_forward(model, microbatch, options.precision);
}

PassResult training_pass(Model& model, const Objective& objective, const Microbatch& microbatch,
                         const PassOptions& options) {
  PassResult result;
  {
    const ProfilerRange range("forward");
    OperatorWatch watch(model, options.on_operation);
    const Output output = run_forward(model, microbatch, options.precision);
    result.logits = output.logits;
    watch.enter_loss();
    result.loss = objective.loss(model, output, microbatch.targets, microbatch.weight);
    if (microbatch.share != 1) result.loss = result.loss * microbatch.share;
  }
  const ProfilerRange range("backward");
  if (options.before_backward) options.before_backward(result.loss);
  const at::Tensor scale = options.device_scale.defined() ? options.device_scale.to(result.loss.scalar_type())
                                                          : at::full_like(result.loss, options.scale);
  result.loss.backward(options.fault ? scale * *options.fault : scale);
  result.loss = result.loss.detach();
  return result;
}

}  // namespace cleanfold::trainers
