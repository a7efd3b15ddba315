#include <ATen/ATen.h>
#include <fmt/format.h>
#include <torch/csrc/jit/api/module.h>
#include <torch/csrc/jit/runtime/interpreter.h>
#include <torch/csrc/jit/serialization/import.h>

#include <set>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/reinitialize.hpp"
#include "trainers/models/script_graph.hpp"

namespace cleanfold::trainers {
namespace {

namespace jit = torch::jit;

class Scripted final : public Model {
 public:
  Scripted(const jit::Module& module, const ModelSpec& spec)
      : module_(module), loss_(module_.find_method("loss")) {
    promote_half_model();  // must come first, as read_code() compiles the code
    code_ = read_code(module_);
    if (!code_.baked_mode.empty()) {
      throw InputError(fmt::format(
          "its {} is fixed in one mode, as torch.jit.trace leaves it, so it cannot be both trained and "
          "scored. Write a .pt2 file with "
          "cleanfold.export instead, and pass training=self.training to functional calls",
          code_.baked_mode));
    }
    for (const auto& [name, submodule] : module_.named_modules()) adopt(name, submodule, code_.assigned);
    for (const std::string& attribute : code_.unsaved) note_unsaved(attribute);
    initializers_ = plan_reinitialization(*this, spec.settings.model.reinitialize, module_types_);
    const c10::TypePtr returns = module_.get_method("forward").graph()->outputs().at(0)->type();
    if (returns->kind() != c10::TypeKind::TensorType) require_named_head(spec.settings);
    notes.emplace_back(loss_ ? "the loss is the model's own loss()"
                             : "the loss is cleanfold's, as model.file has no loss() with @torch.jit.export");
  }

  c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap& named_inputs) override {
    const jit::Method method = module_.get_method("forward");
    const at::Tensor edges = edges_in(named_inputs);
    const bool takes_edges = edges.defined() && method.num_inputs() > 2;  // the count includes `self`
    return takes_edges ? call(method, {inputs, edges}) : call(method, {inputs});
  }

  std::optional<at::Tensor> own_loss(const c10::IValue& returned, const at::Tensor& targets) override {
    if (!loss_) return std::nullopt;
    const c10::IValue loss = call(*loss_, {returned, targets});
    if (loss.isTensor()) return loss.toTensor();
    throw InputError(fmt::format("its loss() returns {}; it has to return one tensor", loss.type()->str()));
  }

  bool has_own_loss() const override { return loss_.has_value(); }
  bool loss_expects_logits() const override { return !loss_ || code_.loss_expects_logits; }

  void set_training(bool training) override {
    for (auto [name, submodule] : module_.named_modules()) {
      // The root module is never frozen, as it may hold the head's dropout.
      const bool frozen = !name.empty() && is_frozen(name);
      if (submodule.hasattr("training")) submodule.setattr("training", training && !frozen);
    }
  }

  void initialize_network(const Seeds& seeds) override {
    for (const auto& [target, initializer] : initializers_) initializer.fill(target, seeds);
  }

  std::optional<std::string> graph_obstacle() const override {
    if (has_unsaved_state) return "model.file changes state that is in no buffer";
    return std::nullopt;
  }

  // Entries look like "TOP(Net)::forward", "head(Linear)::forward", "SELF(Linear)::helper".
  std::string running_module() const override {
    std::string path;
    for (const std::string& entry : jit::currentModuleHierarchy()) {
      const std::string name = entry.substr(0, entry.find('('));
      if (entry.find('(') == std::string::npos || name == "TOP" || name == "SELF") continue;
      // The entries omit a ModuleList on the path, so search all descendants.
      const auto known = std::ranges::find_if(module_types_, [&](const auto& module) {
        return module.first != path && lies_in_module(module.first, path) &&
               ('.' + module.first).ends_with('.' + name) &&
               entry.find('(' + module.second + ')') != std::string::npos;
      });
      if (known != module_types_.end()) path = known->first;
    }
    return path;
  }

 private:
  // An attribute that the model's code assigns to. Between calls its value is stored in a buffer, so that it
  // is checkpointed, and restored after a skipped step, like any other state.
  struct Mirror {
    jit::Module module;
    std::string attribute;
    at::Tensor buffer;
  };

  void adopt(const std::string& path, const jit::Module& module, const std::set<std::string>& assigned) {
    module_types_[path] = module.type()->name()->name();
    for (std::size_t slot = 0; slot < module.type()->numAttributes(); ++slot) {
      const std::string& attribute = module.type()->getAttributeName(slot);
      const std::string name = path.empty() ? attribute : path + '.' + attribute;
      const c10::IValue value = module.attr(attribute);
      if (value.isTensor() && value.toTensor().defined() && module.type()->is_parameter(slot)) {
        parameters_.push_back({name, value.toTensor()});
      } else if (value.isTensor() && value.toTensor().defined()) {
        buffers_.push_back({name, value.toTensor()});
        if (assigned.contains(attribute)) mirrors_.push_back({module, attribute, value.toTensor()});
      } else if (assigned.contains(attribute) && (value.isInt() || value.isBool() || value.isDouble())) {
        buffers_.push_back(
            {name, at::scalar_tensor(value.toScalar(), value.isDouble() ? at::kFloat : at::kLong)});
        mirrors_.push_back({module, attribute, buffers_.back().tensor});
      }
    }
  }

  void note_unsaved(const std::string& attribute) {
    if (std::exchange(has_unsaved_state, true)) return;
    notes.push_back(fmt::format(
        "model.file changes \"{}\", which no checkpoint holds, so its folds are not moved, and one that is "
        "resumed may differ; keep that state in a buffer of a fixed shape",
        attribute));
  }

  std::string last_layer() const override {
    const std::string& weight = code_.last_weight;
    return owner_of(weight).empty() ? weight : owner_of(weight);
  }

  // Changes only the code. Model::move_to converts the weights.
  void promote_half_model() {
    std::size_t half = 0;
    for (const at::Tensor& weight : module_.parameters()) half += weight.element_size() == 2 ? 1 : 0;
    if (half == 0) return;
    widen_half_casts(module_);
    notes.push_back(promotion_note(half));
  }

  c10::IValue call(const jit::Method& method, std::vector<c10::IValue> arguments) {
    for (Mirror& mirror : mirrors_) {
      const c10::IValue old = mirror.module.attr(mirror.attribute);
      // A copy, as the backward pass may need the value that the buffer has now.
      const at::Tensor value = at::GradMode::is_enabled() ? mirror.buffer.clone() : mirror.buffer;
      mirror.module.setattr(mirror.attribute, old.isTensor() ? c10::IValue(value)
                                              : old.isInt()  ? c10::IValue(mirror.buffer.item<std::int64_t>())
                                              : old.isBool() ? c10::IValue(mirror.buffer.item<bool>())
                                                             : c10::IValue(mirror.buffer.item<double>()));
    }
    c10::IValue result = method(std::move(arguments));
    for (const Mirror& mirror : mirrors_) {
      const c10::IValue now = mirror.module.attr(mirror.attribute);
      if (!now.isTensor()) {
        mirror.buffer.fill_(now.toScalar());
      } else if (!now.toTensor().is_same(mirror.buffer) && now.toTensor().sizes() == mirror.buffer.sizes()) {
        mirror.buffer.copy_(now.toTensor().detach());  // in place: a CUDA graph uses the address
      }
    }
    return result;
  }

  jit::Module module_;
  std::optional<jit::Method> loss_;
  ScriptCode code_;
  std::map<std::string, std::string> module_types_;
  std::vector<Mirror> mirrors_;
  std::vector<std::pair<NamedTensor, Initializer>> initializers_;
};

}  // namespace

std::unique_ptr<Model> load_scripted(const ModelSpec& spec, c10::Device device) {
  const fs::path& file = spec.file;
  try {
    return std::make_unique<Scripted>(jit::load(file.string(), device), spec);
  } catch (const InputError& error) {
    throw InputError(fmt::format("model.file {}: {}", display_path(file), error.what()));
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) throw;
    throw InputError(
        fmt::format("model.file {}: not a TorchScript model ({}). Name a function such as \"net.py:build\", "
                    "or a .pt2 file of cleanfold.export; weights alone belong in model.pretrained",
                    display_path(file), short_message(error)));
  }
}

}  // namespace cleanfold::trainers
