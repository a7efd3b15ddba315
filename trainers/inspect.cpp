#include "trainers/inspect.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"
#include "checkpoints/weights.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/models/pretrained.hpp"
#include "trainers/tasks/pass.hpp"

namespace cleanfold {
namespace {

void try_once(Model& model, const ModelSpec& spec, const Part& part, bool training) {
  model.set_training(training);
  const at::Tensor logits = forward_pass(model, part, {});
  if (logits.dim() < 2 || logits.size(0) != part.inputs.size(0) || logits.size(1) != spec.outputs) {
    throw InputError(
        fmt::format("it returns {}; expected logits [{}, {}], one for each of the data's {} classes",
                    logits.sizes().vec(), part.inputs.size(0), spec.outputs, spec.outputs));
  }
  const auto loss = model.own_loss(logits, part.targets);
  if (loss && loss->numel() != 1) {
    throw InputError(fmt::format("its loss() returns {}; expected a scalar mean", loss->sizes().vec()));
  }
  if (training && !loss.value_or(logits).requires_grad()) {
    throw InputError("its output does not depend on a trainable weight; look for detach() or no_grad in it");
  }
  const Settings::Train& train = spec.settings.train;
  if (loss && (train.class_weights.word != "none" || train.label_smoothing > 0)) {
    throw InputError(
        "it has its own loss(), which train.class_weights and train.label_smoothing cannot reach; "
        "remove them, or the method");
  }
}

void try_shapes(Model& model, const ModelSpec& spec) {
  // Not as many samples as classes, or a transposed output would pass.
  std::vector<std::int64_t> shape = spec.input_shape;
  shape.insert(shape.begin(), spec.settings.train.batch_size == 1 ? 1 : spec.outputs == 2 ? 3 : 2);
  for (const bool training : {true, false}) {
    if (!training) shape[0] = 1;  // as the last held-out batch may be
    try {
      try_once(model, spec, {.inputs = at::rand(shape), .targets = at::zeros({shape[0]}, at::kLong)},
               training);
    } catch (const std::exception& error) {
      const bool ours = dynamic_cast<const InputError*>(&error) != nullptr;
      throw InputError(fmt::format(
          "model.file {}: on an input of {}, in {} mode: {}{}", display_path(spec.settings.model.file), shape,
          training ? "training" : "evaluation", short_message(error),
          ours ? "" : ". Make the model and preprocess.size or preprocess.channels agree"));
    }
  }
}

}  // namespace

Json inspect_model(const ModelSpec& spec, const fs::path& weights) {
  const auto model = build_model(spec, c10::kCPU);
  if (!weights.empty())
    load_pretrained(*model, read_weights(weights).tensors, spec.settings.model.pretrained);
  if (!spec.settings.model.file.empty()) try_shapes(*model, spec);
  std::int64_t parameters = 0;
  std::int64_t trainable = 0;
  for (const auto& [name, tensor] : model->parameters()) {
    parameters += tensor.numel();
    if (tensor.requires_grad()) trainable += tensor.numel();
  }
  return {{"parameters", parameters}, {"trainable", trainable}, {"notes", model->notes}};
}

}  // namespace cleanfold
