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
  /// - may modify its inputs and its frozen buffers;
  /// - outputs regression targets in their original units.
  bool built_in = true;
  /// The file extension for a copy of model.file.
  std::string extension;
  /// Whether model.file holds weights, which every fold starts from.
  bool brings_weights = false;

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
/// The network that takes pretrained weights: the encoder if it is a ResNet, else the whole network.
const Architecture& backbone_of(const Settings& settings);

}  // namespace cleanfold::settings
