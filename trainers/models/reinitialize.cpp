#include "trainers/models/reinitialize.hpp"

#include <cmath>

namespace cleanfold::trainers {

std::optional<Initializer> pytorch_default(const std::string& name, const checkpoints::TensorMap& state,
                                           const std::map<std::string, std::string>& module_types) {
  const std::string owner = owner_of(name);
  const std::string prefix = owner.empty() ? "" : owner + '.';
  const std::string leaf = name.substr(prefix.size());
  const std::string& type = module_types.at(owner);
  const auto has = [&](std::string_view part) { return type.find(part) != std::string::npos; };
  const auto weight = state.find(prefix + "weight");
  const bool weight_or_bias = weight != state.end() && (leaf == "weight" || leaf == "bias");

  if (has("Norm")) {
    if (leaf == "weight" || leaf == "running_var") return Initializer::constant(1);
    if (leaf == "bias" || leaf == "running_mean" || leaf == "num_batches_tracked")
      return Initializer::constant(0);
  }
  if ((has("Conv") || has("Linear")) && weight_or_bias && weight->second.dim() >= 2) {
    const bool attention_output = leaf == "bias" && module_types.at(owner_of(owner)) == "MultiheadAttention";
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

}  // namespace cleanfold::trainers
