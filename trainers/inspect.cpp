#include "trainers/inspect.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"
#include "settings/architectures.hpp"
#include "settings/schema.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/loop/batches.hpp"
#include "trainers/models/known_weights.hpp"
#include "trainers/models/nnunet_weights.hpp"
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
  if (spec.settings.data.task->has_masks && (augment.rotate > 0 || augment.tilt > 0 || augment.shift > 0 ||
                                             augment.elastic > 0 || !spec.settings.data.ignore_label.empty()))
    microbatch.targets.view(-1)[0] = ignored_target;
  if (spec.settings.is_graph()) {
    microbatch.named_inputs[edges_input] = at::tensor({0, 1, 1, 0}, at::kLong).view({2, 2});
    microbatch.picked = at::arange(shape[0]);
  }
  if (spec.settings.data.bags) microbatch.named_inputs[bags_input] = at::eye(shape[0], at::kBool);
  if (spec.covariate_inputs > 0)
    microbatch.named_inputs[covariates_input] = at::rand({shape[0], spec.covariate_inputs});
  return microbatch;
}

// Returns ModelFacts::activation_bytes.
double try_shapes(Model& model, const ModelSpec& spec) {
  double activation_bytes = 0;
  // The batch size differs from the number of classes, or a transposed output would pass the check.
  std::vector<std::int64_t> shape = spec.input_shape;
  shape.insert(shape.begin(), spec.settings.train.batch_size == 1 && !spec.settings.is_graph() ? 1
                              : spec.outputs == 2                                              ? 3
                                                                                               : 2);
  for (const bool training : {true, false}) {
    if (!training && !spec.settings.is_graph()) shape[0] = 1;  // the last held-out batch may have one sample
    try {
      const double kept = check_output(model, spec, made_up_microbatch(spec, shape), training);
      if (training) activation_bytes = kept / static_cast<double>(shape[0]);
    } catch (const std::exception& error) {
      const bool ours = dynamic_cast<const InputError*>(&error) != nullptr;
      throw InputError(
          fmt::format("{}: on an input of {}, in {} mode: {}{}", where_of(spec), shape,
                      training ? "training" : "evaluation", short_message(error),
                      ours ? "" : ". Make the model and preprocess.size or preprocess.channels agree"));
    }
  }
  return activation_bytes;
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
  if (settings.is_graph() || !settings.train.has_any_step() ||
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

Json settings_from_weights(const records::ModelRequest& request, const ModelSpec& spec,
                           const checkpoints::TensorMap& weights) {
  if (!settings::architecture_of(spec.settings).has_encoder) return Json::object();
  const std::string& encoder = spec.settings.model.encoder;
  Json unet = unet_settings_for(weights, spec.input_shape.size() - 1);
  const std::string theirs = unet.value("model.encoder", encoder_for(weights));
  if (request.stages_follow_weights && !unet.empty() && (encoder == "auto" || encoder == theirs)) return unet;
  return encoder == "auto" ? Json{{"model.encoder", theirs}} : Json::object();
}

void add_nnunet_facts(const checkpoints::NnUNetPlans& plans, const settings::Settings& settings,
                      records::ModelFacts& facts) {
  facts.nnunet_dataset = plans.dataset;
  std::vector<double> spacing = plans.spacing;
  for (std::size_t axis = 0; spacing.size() == 3 && axis < 3; ++axis)
    spacing.at(plans.transpose.at(axis)) = plans.spacing[axis];
  facts.notes.push_back(fmt::format(
      "nnU-Net trained the weights on {}, at a spacing of [{:.4g}]{}. Its checkpoints do not list their "
      "cases, so make sure that none of yours was among them",
      plans.dataset, fmt::join(spacing, ", "),
      settings.preprocess.spacing.empty() ? "; preprocess.spacing brings your scans to that" : ""));
  if (const std::string& mode = settings.preprocess.normalize.all; mode != "auto" && mode != "pretrained")
    facts.notes.emplace_back("to normalise as nnU-Net did for these weights, remove preprocess.normalize");
  if (plans.masks_zeros)
    facts.notes.emplace_back(
        "nnU-Net standardised each scan without its zeros; preprocess.crop comes close to that");
  if (plans.was_mirrored || !facts.warning.empty()) return;
  facts.warning =
      "nnU-Net trained the weights without mirroring every axis, and on scans as they were stored. cleanfold "
      "turns scans to LPS, so unless those were LPS too, the network starts with its sides swapped";
}

}  // namespace

records::ModelFacts inspect_model(const records::ModelRequest& request) {
  ModelSpec spec = model_spec(settings::settings_from_json(request.settings), request.input_shape,
                              request.outputs, request.file, request.covariate_inputs);
  open_backend(spec.settings, "cpu", 0);
  const fs::path weights = request.weights;
  const PretrainedFile pretrained =
      weights.empty() ? PretrainedFile() : read_pretrained(weights, spec.settings);
  records::ModelFacts facts{.from_weights = settings_from_weights(request, spec, pretrained.tensors)};
  facts.has_3d_weights =
      std::ranges::any_of(pretrained.tensors, [](const auto& entry) { return entry.second.dim() == 5; });
  if (facts.has_3d_weights && spec.input_shape.size() == 3 &&
      settings::architecture_of(spec.settings).built_in)
    throw InputError(
        "model.pretrained: the weights are for volumes, and the samples are 2-D; use 2-D weights");
  for (const auto& [key, value] : facts.from_weights.items()) {
    if (const auto wrong = settings::find_declaration(key)->assign(spec.settings, value))
      throw InputError("model.pretrained: the built-in U-Net cannot be that of the weights: " + *wrong);
  }
  const auto model = build_model(spec, c10::kCPU);
  if (!weights.empty()) load_pretrained(*model, pretrained, spec.settings.model.pretrained);
  const auto fault = batch_norm_fault(*model, spec);
  if (fault && !request.accepted_before) throw InputError(*fault);
  if (!settings::architecture_of(spec.settings).built_in) facts.activation_bytes = try_shapes(*model, spec);
  if (!request.standardizes_targets && spec.settings.data.task->has_units) {
    model->notes.emplace_back(
        "the network has to give the targets in their own units; if those are far from 0 and 1, scale its "
        "output");
  }
  for (const auto& [name, tensor] : model->parameters()) {
    facts.parameters += tensor.numel();
    if (tensor.requires_grad()) facts.trainable += tensor.numel();
  }
  facts.notes = model->notes;
  facts.warning = fault.value_or("");
  if (const auto plans = nnunet_plans_of(pretrained)) add_nnunet_facts(*plans, spec.settings, facts);
  return facts;
}

}  // namespace cleanfold::trainers
