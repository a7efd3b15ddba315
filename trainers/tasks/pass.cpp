#include "trainers/tasks/pass.hpp"

#include <ATen/ATen.h>

#include "trainers/device/backend.hpp"
#include "trainers/device/range.hpp"

namespace cleanfold {
namespace {

at::Tensor run_forward(Model& model, const Part& part, Precision precision) {
  seed_generators(part.inputs.device(), part.seed);
  const Autocast autocast(part.inputs.device(), precision);
  const at::Tensor outputs = part.edges.defined()
                                 ? model.forward_graph(part.inputs, part.edges).index_select(0, part.picked)
                             : part.past_body ? model.head(part.inputs)
                                              : model.forward(part.inputs);
  return outputs.to(storage_type(precision));
}

}  // namespace

at::Tensor forward_pass(Model& model, const Part& part, const PassOptions& options) {
  const OperatorWatch watch(model, options.on_operation);
  return run_forward(model, part, options.precision);
}

PassResult training_pass(Model& model, const Objective& objective, const Part& part,
                         const PassOptions& options) {
  PassResult result;
  {
    const ProfilerRange range("forward");
    OperatorWatch watch(model, options.on_operation);
    result.logits = run_forward(model, part, options.precision);
    watch.enter_loss();
    result.loss = objective.loss(model, result.logits, part.targets, part.weight);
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
