#include "trainers/models/reinitialize.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/problems.hpp"
#include "base/text.hpp"

namespace cleanfold::trainers {
namespace {

std::optional<Initializer> pytorch_default(const std::string& name, const checkpoints::TensorMap& state,
                                           const std::map<std::string, std::string>& module_types) {
  const std::string owner = owner_of(name);
  const std::string prefix = owner.empty() ? "" : owner + '.';
  const std::string leaf = name.substr(prefix.size());
  const auto type_of = [&](const std::string& module) {
    return module_types.contains(module) ? module_types.at(module) : "";
  };
  const std::string type = type_of(owner);
  const auto has = [&](std::string_view part) { return type.find(part) != std::string::npos; };
  const auto weight = state.find(prefix + "weight");
  const bool weight_or_bias = weight != state.end() && (leaf == "weight" || leaf == "bias");

  if (has("Norm")) {
    if (leaf == "weight" || leaf == "running_var") return Initializer::constant(1);
    if (leaf == "bias" || leaf == "running_mean" || leaf == "num_batches_tracked")
      return Initializer::constant(0);
  }
  if ((has("Conv") || has("Linear")) && weight_or_bias && weight->second.dim() >= 2) {
    const bool attention_output = leaf == "bias" && type_of(owner_of(owner)) == "MultiheadAttention";
    return attention_output ? Initializer::constant(0) : Initializer::layer_default(weight->second.sizes());
  }
  if (type == "Embedding" || type == "EmbeddingBag") return Initializer::normal(1);
  if (type == "PReLU") return Initializer::constant(0.25);
  if (type == "MultiheadAttention" && leaf == "in_proj_bias") return Initializer::constant(0);
  if (type == "MultiheadAttention" && leaf.ends_with("proj_weight")) {
    const at::Tensor& matrix = state.at(name);
    return Initializer::uniform(std::sqrt(6 / static_cast<double>(matrix.size(0) + matrix.size(1))));
  }
  if (type == "LSTM" || type == "GRU" || type == "RNN") {
    const double gates = type == "LSTM" ? 4 : type == "GRU" ? 3 : 1;
    return Initializer::uniform(
        std::sqrt(gates / static_cast<double>(state.at(prefix + "weight_ih_l0").size(0))));
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::pair<NamedTensor, Initializer>> plan_reinitialization(
    Model& model, const settings::AllOrNames& asked, const std::map<std::string, std::string>& module_types) {
  if (!asked.any()) return {};
  std::vector<std::string> modules;
  for (const auto& entry : module_types) {
    if (!entry.first.empty()) modules.push_back(entry.first);
  }
  for (const std::string& name : asked.names) {
    if (module_types.contains(name)) continue;
    throw InputError(fmt::format("model.reinitialize: no submodule \"{}\"{}; there are {}", name,
                                 did_you_mean(name, modules), list_some(modules)));
  }
  const checkpoints::TensorMap tensors = model.state();
  std::vector<std::pair<NamedTensor, Initializer>> initializers;
  std::vector<std::string> kept;
  for (const auto& [name, tensor] : tensors) {
    const auto holds = [&](const std::string& module) { return lies_in_module(name, module); };
    if (!asked.all && std::ranges::none_of(asked.names, holds)) continue;
    if (const auto initializer = pytorch_default(name, tensors, module_types)) {
      initializers.emplace_back(NamedTensor{name, tensor}, *initializer);
    } else if (std::ranges::count(model.parameters(), name, &NamedTensor::name) > 0) {
      kept.push_back(name);
    }
  }
  model.notes.push_back(
      fmt::format("model.reinitialize draws {} anew", count_of(initializers.size(), "tensor")));
  if (!kept.empty()) {
    model.notes.push_back(
        "model.reinitialize could not draw these, which are in no layer of torch.nn and keep the "
        "file's values: " +
        list_some(kept, 50));
  }
  return initializers;
}

}  // namespace cleanfold::trainers
