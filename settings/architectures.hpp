#pragma once

#include <array>
#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace cleanfold::settings {

/// The properties of a network type that are known without LibTorch. The worker finds its factory by `name`.
struct Architecture {
  std::string name;  // for a built-in network, the value of model.arch
  /// For the report's methods text: "a ResNet-18".
  std::string (*describe)(const Settings::Model& model) = nullptr;

  /// Whether cleanfold implements the network. Any other network:
  /// - gets a trial run before training;
  /// - has a fixed number of inputs;
  /// - may modify its inputs and its frozen buffers.
  bool built_in = true;
  /// The extension of the file that the worker loads.
  std::string extension;
  /// Whether model.file holds weights, which every fold starts from.
  bool brings_weights = false;
  /// Whether Python builds the network and exports it while the run is planned.
  bool needs_export = false;
  /// Whether the network can only be called as a whole, so a frozen backbone cannot be run by itself.
  bool is_opaque = false;

  // For built-in networks only:
  bool is_convolutional = false;
  bool gives_masks = false;  // outputs logits for each position
  bool has_batch_norm = false;
  bool has_hidden = false;   // model.hidden applies
  bool has_stages = false;   // model.channels applies
  bool has_encoder = false;  // model.encoder applies

  // For ResNets only, which can also be encoders:
  std::array<int, 4> blocks{};  // the number of blocks in each stage
  bool has_bottlenecks = false;

  bool is_resnet() const { return blocks[0] > 0; }
};

/// The table of built-in networks.
const std::vector<Architecture>& built_in_architectures();
/// Null if no built-in network has this name.
const Architecture* find_architecture(std::string_view name);

/// The architecture of model.file if that is set, else of model.arch. While model.arch is "auto", the result
/// has no capabilities.
const Architecture& architecture_of(const Settings& settings);
/// How the user named the network: "resnet18", "timm:densenet121", "net.py:build".
std::string network_name(const Settings& settings);
/// The setting that names the network: "model.file" or "model.arch".
std::string network_key(const Settings& settings);

/// What the network takes for samples of `shape`: in segmentation, their channels and train.patch.
std::vector<std::int64_t> network_input_shape(const Settings& settings, std::vector<std::int64_t> shape);

/// The hidden width of the gated attention that pools a bag.
inline constexpr std::size_t attention_width = 64;
/// How many outputs the network is built with. For bags, its last layer also gives the attention's two hidden
/// vectors, unless it is a saved network, whose size is fixed.
inline std::size_t network_outputs(const Settings& settings, std::size_t classes) {
  return classes +
         (settings.data.bags && !architecture_of(settings).brings_weights ? 2 * attention_width : 0);
}

/// A value of model.file such as "net.py:build".
struct PythonFunction {
  std::filesystem::path file;
  std::string name;  // "build" if only the file is given
};
std::optional<PythonFunction> python_function(const std::filesystem::path& model_file);

/// The network that takes pretrained weights: the encoder if it is a ResNet, else the whole network.
const Architecture& backbone_of(const Settings& settings);

}  // namespace cleanfold::settings
