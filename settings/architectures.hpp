#pragma once

#include <array>
#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace cleanfold {

/// What is known of a kind of network without LibTorch. The worker has a factory for each, by its name.
struct Architecture {
  std::string name;  // for a built-in network, the value of model.arch
  /// For the methods: "a ResNet-18".
  std::string (*describe)(const Settings::Model& model) = nullptr;

  /// Its code is cleanfold's. Of any other network, nothing is assumed: it is tried before it is trained, has
  /// a fixed number of inputs, may write to its inputs and its frozen buffers, and gives a regression's
  /// targets in their own units.
  bool built_in = true;
  /// The extension of a copy of its model.file.
  std::string extension;
  /// Its file holds weights, which every fold starts from.
  bool brings_weights = false;

  // Of built-in networks:
  bool is_convolutional = false;
  bool gives_masks = false;  // logits for each position
  bool has_batch_norm = false;
  bool has_hidden = false;   // model.hidden applies
  bool has_stages = false;   // model.channels applies
  bool has_encoder = false;  // model.encoder applies

  // Of ResNets, which can be encoders:
  std::array<int, 4> blocks{};  // of each stage
  bool has_bottlenecks = false;

  bool is_resnet() const { return blocks[0] > 0; }
};

/// The table of built-in networks.
const std::vector<Architecture>& built_in_architectures();
/// Null unless the table has the name.
const Architecture* find_architecture(std::string_view name);

/// That of model.file, or else of model.arch. While model.arch is "auto", it has no ability.
const Architecture& architecture_of(const Settings& settings);
/// The network that takes pretrained weights: the encoder if that is a ResNet, else the whole.
const Architecture& backbone_of(const Settings& settings);

}  // namespace cleanfold
