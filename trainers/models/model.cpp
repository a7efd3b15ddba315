#include "trainers/models/model.hpp"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "settings/architectures.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/operators/engine.hpp"
#include "trainers/operators/gpu_norm.hpp"
#include "trainers/operators/norm_backward.hpp"
#include "trainers/operators/recurrent.hpp"

namespace cleanfold::trainers {
namespace {

// If the last layer is inside a module such as `fc` or `classifier`, that whole module is the head.
std::string head_around(const std::string& last_layer) {
  constexpr std::array usual = {"fc", "head", "heads", "classifier"};
  std::string head = last_layer;
  for (std::string module = last_layer; !module.empty(); module = owner_of(module)) {
    const std::string name = module.substr(module.rfind('.') + 1);
    if (std::ranges::count(usual, name) > 0) head = module;
  }
  return head;
}

}  // namespace

ModelSpec model_spec(const settings::Settings& settings, const std::vector<std::int64_t>& shape,
                     std::size_t outputs, fs::path file, std::int64_t covariate_inputs) {
  return {settings, settings::network_input_shape(settings, shape), static_cast<int>(outputs),
          std::move(file), covariate_inputs};
}

std::string where_of(const ModelSpec& spec) {
  const settings::Settings::Model& model = spec.settings.model;
  return model.file.empty() ? "model.arch " + model.arch : "model.file " + display_path(model.file);
}

void require_named_head(const settings::Settings& settings) {
  if (!settings.has_backbone() || !settings.model.backbone.empty() || !settings.model.head.empty()) return;
  throw InputError(
      "it returns several tensors, so it may have several heads; name what lies before them in "
      "model.backbone, or the only one in model.head");
}

std::string promotion_note(std::size_t count) {
  return fmt::format(
      "{} of model.file are in half precision and were promoted to fp32 masters; "
      "train.precision chooses the type that is computed in",
      count_of(count, "weight tensor"));
}

std::string owner_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

bool lies_in_module(const std::string& name, const std::string& module) {
  return module.empty() ||
         (name.starts_with(module) && (name.size() == module.size() || name[module.size()] == '.'));
}

checkpoints::TensorMap Model::state() const {
  checkpoints::TensorMap state;
  for (const auto& [name, tensor] : parameters_) state[name] = tensor;
  for (const auto& [name, tensor] : buffers_) state[name] = tensor;
  return state;
}

void Model::load_state(const checkpoints::TensorMap& saved) {
  const at::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state()) {
    const auto found = saved.find(name);
    if (found == saved.end() || found->second.sizes() != tensor.sizes()) {
      throw InputError(fmt::format("the saved state has no tensor \"{}\" of this model's shape", name));
    }
    tensor.copy_(found->second);
  }
}

void Model::move_to(c10::Device device, c10::ScalarType type) {
  for (const auto& [name, tensor] : state()) {
    tensor.set_data(tensor.detach().to(device, tensor.is_floating_point() ? type : tensor.scalar_type()));
  }
}

bool Model::in_backbone(const std::string& name) const {
  return lies_in_module(name, backbone_) &&
         std::ranges::none_of(heads_, [&](const std::string& head) { return lies_in_module(name, head); });
}

std::vector<std::string> Model::default_heads() const {
  const std::string layer = last_layer();
  return layer.empty() ? std::vector<std::string>() : std::vector{head_around(layer)};
}

Output Model::output_of(c10::IValue returned, const checkpoints::TensorMap& named_inputs) const {
  const at::Tensor first = returned.isTensor() ? returned.toTensor() : first_tensor(returned);
  const Output output{is_binary_ ? as_two_logits(first) : first, std::move(returned)};
  return joint_head_ ? (*joint_head_)(output, named_inputs) : output;
}

void Model::initialize(const Seeds& seeds) {
  initialize_network(seeds);
  if (joint_head_) joint_head_->initialize(seeds);
}

void Model::split_backbone_and_head(const ModelSpec& spec) {
  backbone_ = spec.settings.model.backbone.empty() ? default_backbone() : spec.settings.model.backbone;
  frozen_ = spec.settings.model.freeze;
  heads_ = spec.settings.model.head.empty() ? default_heads() : std::vector{spec.settings.model.head};

  std::set<std::string> modules;
  for (const auto& [name, tensor] : parameters_) {
    for (std::string module = owner_of(name); !module.empty(); module = owner_of(module))
      modules.insert(module);
    if (is_frozen(name)) tensor.set_requires_grad(false);
  }
  for (const auto& [key, module] :
       {std::pair("model.backbone", backbone_), {"model.head", spec.settings.model.head}}) {
    if (module.empty() || modules.contains(module)) continue;
    const std::vector<std::string> names(modules.begin(), modules.end());
    throw InputError(fmt::format("{}: the model has no submodule \"{}\" with weights{}; it has {}", key,
                                 module, did_you_mean(module, names), list_some(names)));
  }
  if (!settings::architecture_of(spec.settings).built_in && spec.settings.has_backbone()) {
    notes.push_back(heads_.empty()
                        ? "no head was found; name it in model.head"
                        : fmt::format("the head is \"{}\" (model.head), which is no part of the backbone",
                                      fmt::join(heads_, R"(" and ")")));
  }
  if (std::ranges::none_of(parameters_, [](const NamedTensor& p) { return p.tensor.requires_grad(); })) {
    throw InputError(frozen_
                         ? "model.freeze leaves nothing to train; name the part to freeze in model.backbone"
                         : "the model has no trainable parameter; turn requires_grad on, and save "
                           "TorchScript before torch.jit.freeze");
  }
}

std::unique_ptr<Model> build_model(const ModelSpec& spec, c10::Device device) {
  install_norm_backward_fix();
  if (device.is_cuda()) separate_recurrent_dropout();
  ModelSpec of_network = spec;
  of_network.outputs = static_cast<int>(settings::network_outputs(spec.settings, spec.outputs));
  std::unique_ptr<Model> model = make_model(of_network, device);
  model->input_shape_ = spec.input_shape;
  model->engine_ = engine_for(spec.settings);
  model->is_binary_ = of_network.outputs == 2 && spec.settings.data.task->is_exclusive;
  if (device.is_cuda() && model->has_norm_operators_ && spec.settings.cuda.kernels == "auto") {
    const auto fault = gpu_norm_fault(device);
    if (fault)
      model->notes.push_back("cuda.kernels: LibTorch normalises, as cleanfold's own kernels " + *fault);
    model->engine_.normalizes_on_gpu = !fault;
  }
  model->move_to(device, at::kFloat);
  model->split_backbone_and_head(spec);
  model->settle(spec);
  model->joint_head_ = JointHead::of(spec, device);
  if (!model->joint_head_) return model;
  std::ranges::copy(model->joint_head_->parameters(), std::back_inserter(model->parameters_));
  model->heads_.emplace_back(JointHead::module);
  return model;
}

}  // namespace cleanfold::trainers
