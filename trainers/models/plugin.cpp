#include "trainers/plugin/include/cleanfold/plugin.hpp"

#include <ATen/ATen.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "base/problems.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/models/factories.hpp"

namespace cleanfold::trainers {
namespace {

using Make = void (*)(const plugin::Shape&, plugin::NetworkV1&);

// The library stays loaded until the worker exits, as autograd may hold pointers to its code.
Make open_library(const fs::path& file) {
  constexpr const char* remedy = "build it with cleanfold_add_plugin() against this cleanfold";
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw InputError(fmt::format("it cannot be loaded ({}); {}", ::dlerror(), remedy));
  const auto version =
      reinterpret_cast<const char* (*)()>(::dlsym(library, "cleanfold_plugin_torch_version"));
  const auto make = reinterpret_cast<Make>(::dlsym(library, "cleanfold_plugin_v1"));
  if (version == nullptr || make == nullptr)
    throw InputError("it is no cleanfold plug-in; end one of its sources with CLEANFOLD_PLUGIN(YourModule)");
  if (!std::string_view(version()).starts_with(
          fmt::format("{}.{}.", TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR))) {
    throw InputError(fmt::format("it was built with LibTorch {}, and cleanfold with {}; {}", version(),
                                 TORCH_VERSION, remedy));
  }
  return make;
}

class Plugin final : public Model {
 public:
  explicit Plugin(const ModelSpec& spec)
      : make_(open_library(spec.file)), shape_{spec.input_shape, spec.outputs} {
    make_(shape_, network_);
    // An optional tensor, such as a bias that is switched off, is registered but undefined.
    for (const auto& [name, tensor] : network_.parameters) {
      if (tensor.defined()) parameters_.push_back({name, tensor});
    }
    for (const auto& [name, tensor] : network_.buffers) {
      if (tensor.defined()) buffers_.push_back({name, tensor});
    }
    notes.emplace_back(network_.loss ? "the loss is the plug-in's own loss()"
                                     : "the loss is cleanfold's, as the plug-in has no loss()");
  }

  c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap& named_inputs) override {
    return network_.forward(inputs, edges_in(named_inputs));
  }

  std::optional<std::string> graph_obstacle() const override {
    return "a plug-in may decide anything on the host, which a graph would freeze";
  }

  std::optional<at::Tensor> own_loss(const c10::IValue& returned, const at::Tensor& targets) override {
    return network_.loss ? std::optional(network_.loss(returned.toTensor(), targets)) : std::nullopt;
  }
  bool has_own_loss() const override { return network_.loss != nullptr; }
  bool loss_expects_logits() const override { return !network_.loss; }

  void set_training(bool training) override {
    network_.set_training(
        [&](const std::string& name) { return training && (name.empty() || !is_frozen(name)); });
  }

  // Only the plug-in's constructor can initialise its weights, so build a new network and copy its state.
  void initialize_network(const Seeds& seeds) override {
    seed_generators(c10::kCPU, seeds.of("plug-in"));
    plugin::NetworkV1 fresh;
    make_(shape_, fresh);
    checkpoints::TensorMap drawn(fresh.parameters.begin(), fresh.parameters.end());
    drawn.insert(fresh.buffers.begin(), fresh.buffers.end());
    load_state(drawn);
  }

 private:
  std::string last_layer() const override {
    std::string last;
    for (const auto& [name, tensor] : parameters_) {
      if (tensor.dim() >= 2) last = owner_of(name).empty() ? name : owner_of(name);
    }
    return last;
  }

  Make make_;
  plugin::Shape shape_;
  plugin::NetworkV1 network_;
};

}  // namespace

std::unique_ptr<Model> load_plugin(const ModelSpec& spec, c10::Device) {
  try {
    return std::make_unique<Plugin>(spec);
  } catch (const std::exception& error) {
    if (is_out_of_memory(error)) throw;
    throw InputError(fmt::format("model.file {}: {}", display_path(spec.file), short_message(error)));
  }
}

}  // namespace cleanfold::trainers
