#include "trainers/inspect.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"
#include "checkpoints/weights.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/loop/batches.hpp"
#include "trainers/models/known_weights.hpp"
#include "trainers/models/pretrained.hpp"
#include "trainers/operators/norm_hook.hpp"
#include "trainers/output_checks.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold::trainers {
namespace {

// Random inputs. For a graph, an edge joins the first two nodes, and any other nodes are isolated.
Microbatch made_up_microbatch(const ModelSpec& spec, const std::vector<std::int64_t>& shape) {
  Microbatch microbatch{.inputs = at::rand(shape)};
  microbatch.targets =
      objective_of(*spec.settings.data.task).example_targets(microbatch.inputs, spec.outputs);
  // These settings are sure to put ignored positions into the masks.
  const settings::Settings::Augment& augment = spec.settings.augment;
  if (spec.settings.data.task->has_masks &&
      (augment.rotate > 0 || augment.shift > 0 || !spec.settings.data.ignore_label.empty()))
    microbatch.targets.view(-1)[0] = ignored_target;
  if (spec.settings.is_graph()) {
    microbatch.named_inputs[edges_input] = at::tensor({0, 1, 1, 0}, at::kLong).view({2, 2});
    microbatch.picked = at::arange(shape[0]);
  }
  return microbatch;
}

void try_shapes(Model& model, const ModelSpec& spec) {
  // The batch size differs from the number of classes, or a transposed output would pass the check.
  std::vector<std::int64_t> shape = spec.input_shape;
  shape.insert(shape.begin(), spec.settings.train.batch_size == 1 && !spec.settings.is_graph() ? 1
                              : spec.outputs == 2                                              ? 3
                                                                                               : 2);
  for (const bool training : {true, false}) {
    if (!training && !spec.settings.is_graph()) shape[0] = 1;  // the last held-out batch may have one sample
    try {
      check_output(model, spec, made_up_microbatch(spec, shape), training);
    } catch (const std::exception& error) {
      const bool ours = dynamic_cast<const InputError*>(&error) != nullptr;
      throw InputError(
          fmt::format("{}: on an input of {}, in {} mode: {}{}", where_of(spec), shape,
                      training ? "training" : "evaluation", short_message(error),
                      ours ? "" : ". Make the model and preprocess.size or preprocess.channels agree"));
    }
  }
}

// Whether a batch of one sample makes a training BatchNorm layer see only one sample. That is not so in a
// model that cuts each sample into tiles.
bool normalizes_one_sample(Model& model, const ModelSpec& spec) {
  if (settings::architecture_of(spec.settings).built_in) {
    return std::ranges::any_of(model.buffers(), [&](const NamedTensor& buffer) {
      return buffer.name.ends_with(".running_mean") && !model.is_frozen(buffer.name);
    });
  }
  bool found = false;
  const NormHook hook([&](const NormCall& call) {
    const auto is_its_mean = [&](const NamedTensor& buffer) {
      return buffer.tensor.is_same(call.running_mean);
    };
    found |= call.training && !call.is_instance_norm && call.input.size(0) == 1 &&
             std::ranges::any_of(model.buffers(), is_its_mean);
  });
  std::vector<std::int64_t> shape = spec.input_shape;
  shape.insert(shape.begin(), 1);
  model.set_training(true);
  try {
    forward_pass(model, made_up_microbatch(spec, shape), {});
  } catch (const std::exception& error) {  // try_shapes() reports any other error
    found |= short_message(error).find("Expected more than 1 value per channel") != std::string::npos;
  }
  return found;
}

// With one sample per pass, training normalises each sample by its own statistics, but scoring uses the
// running statistics. In effect those are two different networks.
std::optional<std::string> batch_norm_fault(Model& model, const ModelSpec& spec) {
  const settings::Settings& settings = spec.settings;
  const int passes = settings.train.accumulate * settings.run.devices_per_fold;
  if (settings.is_graph() || settings.train.epochs == 0 ||
      microbatch_size(settings.train.batch_size, passes) > 1 || !normalizes_one_sample(model, spec)) {
    return std::nullopt;
  }
  return fmt::format(
      "train.batch_size: BatchNorm needs at least 2 samples in a pass, and {} gives it 1, with which the "
      "scores would be wrong. Set train.batch_size = {} or more; if that does not fit in memory, freeze the "
      "layers (model.freeze = true) or use a network with GroupNorm or InstanceNorm",
      passes == 1 ? "a batch of 1"
                  : fmt::format("a batch of {} in {} passes (train.accumulate, run.devices_per_fold)",
                                settings.train.batch_size, passes),
      2 * passes);
}

}  // namespace

records::ModelFacts inspect_model(const records::ModelRequest& request) {
  ModelSpec spec = model_spec(settings::settings_from_json(request.settings), request.input_shape,
                              request.outputs, request.file);
  open_backend(spec.settings, "cpu", 0);
  const fs::path weights = request.weights;
  const checkpoints::TensorMap pretrained =
      weights.empty() ? checkpoints::TensorMap() : checkpoints::read_weights(weights).tensors;
  std::string& encoder = spec.settings.model.encoder;
  if (encoder == "auto" && settings::architecture_of(spec.settings).has_encoder)
    encoder = encoder_for(pretrained);
  const auto model = build_model(spec, c10::kCPU);
  if (!weights.empty()) load_pretrained(*model, pretrained, spec.settings.model.pretrained);
  const auto fault = batch_norm_fault(*model, spec);
  if (fault && !request.accepted_before) throw InputError(*fault);
  if (!settings::architecture_of(spec.settings).built_in) try_shapes(*model, spec);
  if (!request.standardizes_targets && spec.settings.data.task->has_units) {
    model->notes.emplace_back(
        "the network has to give the targets in their own units; if those are far from 0 and 1, scale its "
        "output");
  }
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  for (const auto& [name, tensor] : model->parameters()) {
    parameters += tensor.numel();
    if (tensor.requires_grad()) trainable += tensor.numel();
  }
  const bool has_3d_weights =
      std::ranges::any_of(pretrained, [](const auto& entry) { return entry.second.dim() == 5; });
  return {parameters, trainable, encoder, model->notes, fault.value_or(""), has_3d_weights};
}

}  // namespace cleanfold::trainers
