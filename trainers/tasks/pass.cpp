#include "trainers/tasks/pass.hpp"

#include <ATen/ATen.h>

#include "trainers/device/backend.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold {
namespace {

Output run_forward(Model& model, const Part& part, Precision precision) {
  seed_generators(part.inputs.device(), part.seed);
  const Autocast autocast(part.inputs.device(), precision);
  const c10::IValue returned = part.past_body ? model.head(part.inputs) : model.run(part.inputs, part.edges);
  return model.output_of(map_tensors(returned, [&](const at::Tensor& tensor) {
    const bool of_nodes = part.edges.defined() && tensor.dim() > 0 && tensor.size(0) == part.inputs.size(0);
    const at::Tensor picked = of_nodes ? tensor.index_select(0, part.picked) : tensor;
    return picked.is_floating_point() ? picked.to(storage_type(precision)) : picked;
  }));
}

}  // namespace

Output forward_pass(Model& model, const Part& part, const PassOptions& options) {
  const OperatorWatch watch(model, options.on_operation);
  return run_forward(model, part, options.precision);
}

PassResult training_pass(Model& model, const Objective& objective, const Part& part,
                         const PassOptions& options) {
  PassResult result;
  {
    const ProfilerRange range("forward");
    OperatorWatch watch(model, options.on_operation);
    const Output output = run_forward(model, part, options.precision);
    result.logits = output.logits;
    watch.enter_loss();
    result.loss = objective.loss(model, output, part.targets, part.weight);
    if (part.share != 1) result.loss = result.loss * part.share;
  }
  const ProfilerRange range("backward");
  if (options.before_backward) options.before_backward(result.loss);
  const at::Tensor scale = options.device_scale.defined() ? options.device_scale.to(result.loss.scalar_type())
                                                          : at::full_like(result.loss, options.scale);
  result.loss.backward(options.fault ? scale * *options.fault : scale);
  result.loss = result.loss.detach();
  return result;
}

}  // namespace cleanfold
