#include "trainers/output_checks.hpp"

#include <ATen/ATen.h>
#include <ATen/core/function_schema.h>
#include <ATen/core/jit_type.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/csrc/autograd/function.h>

#include <set>

#include "base/problems.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/host_memory.hpp"
#include "trainers/objectives/segmentation.hpp"

namespace cleanfold::trainers {
namespace {

// Whether every autograd path from a weight to `output` has a sigmoid or a softmax, with no later subtraction
// or logit that could make the value negative again.
bool is_probability(const at::Tensor& output) {
  std::set<const torch::autograd::Node*> seen;
  bool squashed = false;
  for (std::vector pending{output.grad_fn().get()}; !pending.empty();) {
    const torch::autograd::Node* node = pending.back();
    pending.pop_back();
    if (node == nullptr || !seen.insert(node).second) continue;
    const auto is = [name = node->name()](const char* word) { return name.find(word) != std::string::npos; };
    if (is("AccumulateGrad") || is("SubBackward") || is("LogitBackward")) return false;
    if (is("Sigmoid") || is("Softmax")) {
      squashed = true;
    } else {
      for (const auto& edge : node->next_edges()) pending.push_back(edge.function.get());
    }
  }
  return squashed;
}

// Names the first returned tensor for a message, with its dict key or field name if it has one.
std::string name_of_first(const c10::IValue& returned) {
  const auto first = first_tensor(returned);
  const auto is_first = [&](const c10::IValue& item) {
    return item.isTensor() && item.toTensor().is_same(first);
  };
  if (returned.isGenericDict()) {
    for (const auto& entry : returned.toGenericDict()) {
      if (entry.key().isString() && is_first(entry.value()))
        return fmt::format(R"(the first, "{}",)", entry.key().toStringRef());
    }
  }
  if (returned.isTuple() && returned.toTupleRef().type()->schema() &&
      is_first(returned.toTupleRef().elements()[0]))
    return fmt::format(R"(the first, "{}",)", returned.toTupleRef().type()->schema()->arguments()[0].name());
  return "the first";
}

void check_shape(const Output& output, const ModelSpec& spec, std::int64_t samples) {
  const tasks::Task& task = *spec.settings.data.task;
  std::vector<std::int64_t> expected = {samples, spec.outputs};
  std::vector<std::int64_t> found = output.logits.sizes().vec();
  if (task.has_masks) {
    expected.insert(expected.end(), spec.input_shape.begin() + 1, spec.input_shape.end());
  } else if (task.is_exclusive && found.size() > 2) {
    found.resize(2);  // see SoftmaxObjective
  }
  if (found == expected) return;
  std::vector<std::int64_t> single = expected;
  single[1] = 1;
  throw InputError(fmt::format(
      "it returns {}; expected {} {}, one for each of the data's {} {}{}",
      first_tensor(output.returned).sizes().vec(), task.has_classes ? "logits" : "values", expected,
      spec.outputs, task.is_exclusive ? "classes" : "labels",
      task.is_exclusive && spec.outputs == 2 ? fmt::format(", or {} for the second", single) : ""));
}

std::optional<at::Tensor> checked_loss(Model& model, const c10::IValue& returned, const at::Tensor& targets) {
  std::optional<at::Tensor> loss;
  try {
    loss = model.own_loss(returned, targets);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    if (targets.eq(ignored_target).any().item<bool>())
      throw InputError(fmt::format("its loss() fails ({}). {}", short_message(error), ignored_target_advice));
    throw InputError(fmt::format(
        "its loss() fails ({}). It gets {}, and targets of {} in {}", short_message(error),
        returned.isTensor() ? fmt::format("an output of {}", returned.toTensor().sizes().vec())
                            : "all that forward() returns, for which its argument needs a type annotation",
        targets.sizes().vec(), targets.is_floating_point() ? "float32" : "int64"));
  }
  if (!loss || loss->numel() == 1) return loss;
  throw InputError(fmt::format("its loss() returns {}; expected a scalar mean", loss->sizes().vec()));
}

// The outputs are detached, so that features which reach the loss only through other outputs do not count as
// used.
bool loss_uses_first(Model& model, const c10::IValue& returned, const at::Tensor& targets) {
  const c10::IValue leaves = map_tensors(returned, [](const at::Tensor& tensor) {
    return tensor.detach().clone().set_requires_grad(tensor.is_floating_point());
  });
  // The loss gets clones, as it may modify its arguments in place.
  const at::Tensor loss =
      model.own_loss(map_tensors(leaves, [](const at::Tensor& leaf) { return leaf.clone(); }), targets)
          .value();
  if (loss.requires_grad()) loss.sum().backward({}, /*retain_graph=*/true);
  return first_tensor(leaves).grad().defined();
}

}  // namespace

double check_output(Model& model, const ModelSpec& spec, const Microbatch& microbatch, bool training) {
  model.set_training(training);
  const std::int64_t before = tensor_bytes_in_use();
  const Output output = forward_pass(model, microbatch, {});
  const auto kept = static_cast<double>(tensor_bytes_in_use() - before);
  const at::Tensor first = first_tensor(output.returned);
  if (!first.is_floating_point())
    throw InputError(
        "the first tensor that it returns is scored, and holds whole numbers; put the logits first");
  check_shape(output, spec, microbatch.inputs.size(0));
  const bool one_logit = !first.is_same(output.logits);
  if (one_logit && is_probability(first)) {
    throw InputError(
        "its one output is a probability; return the logit before it, without the sigmoid or softmax. A "
        "loss() of its own can give that to binary_cross_entropy_with_logits");
  }
  if ((spec.settings.data.bags || spec.covariate_inputs > 0) && model.has_own_loss()) {
    throw InputError(
        "it has its own loss(), which data.bags and data.features cannot reach; remove them, or the method");
  }
  const auto loss = checked_loss(model, output.returned, microbatch.targets);
  if (!training) return kept;

  if (!loss.value_or(first).requires_grad())
    throw InputError("its output does not depend on a trainable weight; look for detach() or no_grad in it");
  const settings::Settings::Train& train = spec.settings.train;
  if (loss && (train.class_weights.word != "none" || train.label_smoothing > 0 || train.focal_gamma > 0)) {
    throw InputError(
        "it has its own loss(), which train.class_weights, train.label_smoothing and train.focal_gamma "
        "cannot "
        "reach; remove them, or the method");
  }
  const bool is_supervised = spec.settings.data.task->has_masks && train.deep_supervision;
  const std::size_t auxiliary = is_supervised ? auxiliary_logits(output).size() : 0;
  if (is_supervised && (loss || auxiliary == 0)) {
    throw InputError(
        loss ? "it has its own loss(), which train.deep_supervision cannot reach; remove one of the two"
             : "train.deep_supervision needs further logits after the first, and it returns none; "
               "remove the setting, or return them in a list");
  }
  if (one_logit) model.notes.emplace_back("the network's one output is taken as the second class's logit");
  if (output.returned.isTensor()) return kept;
  const std::string which = name_of_first(output.returned);
  if (loss && !loss_uses_first(model, output.returned, microbatch.targets)) {
    throw InputError(fmt::format(
        "of the tensors that it returns, {} is scored, but its loss() does not use that one; put the logits "
        "first or, if they are, add them to the loss with a factor of 0",
        which));
  }
  model.notes.push_back(fmt::format("of the tensors that the network returns, {} is scored{}", which,
                                    loss            ? ""
                                    : auxiliary > 0 ? fmt::format(", and {} more are trained", auxiliary)
                                                    : " and alone is trained"));
  return kept;
}

}  // namespace cleanfold::trainers
