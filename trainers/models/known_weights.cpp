#include "trainers/models/known_weights.hpp"

#include <fmt/format.h>

namespace cleanfold::trainers {
namespace {

// Under any prefix. Null if there is none.
const at::Tensor* tensor_named(const checkpoints::TensorMap& weights, std::string_view name) {
  const auto found =
      std::ranges::find_if(weights, [&](const auto& entry) { return entry.first.ends_with(name); });
  return found == weights.end() ? nullptr : &found->second;
}

// By tensors that only the deeper ones have. 0 if it is no ResNet.
int resnet_depth(const checkpoints::TensorMap& weights) {
  const auto has = [&](std::string_view name) { return tensor_named(weights, name) != nullptr; };
  if (has("layer1.0.conv3.weight")) {
    if (has("layer2.23.conv1.weight")) return 200;
    return has("layer2.7.conv1.weight") ? 152 : has("layer3.22.conv1.weight") ? 101 : 50;
  }
  if (has("layer1.2.conv1.weight")) return 34;
  return has("layer1.1.conv1.weight") ? 18 : has("layer1.0.conv1.weight") ? 10 : 0;
}

// MedicalNet's ResNets are MONAI's, with other shortcuts than its defaults.
std::string monai_resnet(const checkpoints::TensorMap& weights, int depth) {
  const char* args =
      tensor_named(weights, "layer2.0.downsample.0.weight") == nullptr ? R"(shortcut_type = "A")"
      : tensor_named(weights, "layer2.0.downsample.0.bias") == nullptr ? "bias_downsample = false"
                                                                       : nullptr;
  return fmt::format(R"(model.arch = "monai:resnet{}"{})", depth,
                     args == nullptr ? "" : fmt::format(" and model.args = {{ {} }}", args));
}

}  // namespace

std::string encoder_for(const checkpoints::TensorMap& weights) {
  const int depth = resnet_depth(weights);
  return depth == 0 ? "plain" : fmt::format("resnet{}", std::clamp(depth, 18, 50));
}

std::string settings_for_weights(const checkpoints::TensorMap& weights) {
  if (const int depth = resnet_depth(weights); depth > 0) {
    const at::Tensor& filters = *tensor_named(weights, "layer1.0.conv1.weight");
    if (filters.dim() == 5 || tensor_named(weights, "layer2.0.downsample.0.bias") != nullptr)
      return monai_resnet(weights, depth);
    const bool is_plain = filters.dim() == 4 && filters.size(0) == 64 && filters.size(1) == 64 &&
                          tensor_named(weights, "layer2.0.downsample.1.running_mean") != nullptr &&
                          tensor_named(weights, "conv1.0.weight") == nullptr &&
                          tensor_named(weights, "se.fc1.weight") == nullptr;
    if (!is_plain || depth < 18 || depth > 152) return "";
    return fmt::format(R"(model.arch = "{}resnet{}")", depth > 50 ? "torchvision:" : "", depth);
  }
  // The first entry whose tensor is there.
  constexpr std::array<std::pair<const char*, const char*>, 11> networks = {{
      {"denseblock3.denselayer48.conv1.weight", "timm:densenet201"},
      {"denseblock3.denselayer36.conv1.weight", "timm:densenet161"},
      {"denseblock3.denselayer32.conv1.weight", "timm:densenet169"},
      {"denseblock3.denselayer24.conv1.weight", "timm:densenet121"},
      {"denseblock3.denselayer64.layers.conv1.weight", "monai:DenseNet264"},
      {"denseblock3.denselayer48.layers.conv1.weight", "monai:DenseNet201"},
      {"denseblock3.denselayer32.layers.conv1.weight", "monai:DenseNet169"},
      {"denseblock3.denselayer24.layers.conv1.weight", "monai:DenseNet121"},
      {"swinViT.patch_embed.proj.weight", "monai:SwinUNETR"},
      {"vit.patch_embedding.position_embeddings", "monai:UNETR"},
      {"convInit.conv.weight", "monai:SegResNet"},
  }};
  for (const auto& [tensor, network] : networks) {
    if (tensor_named(weights, tensor) != nullptr) return fmt::format(R"(model.arch = "{}")", network);
  }
  return "";
}

}  // namespace cleanfold::trainers
