#pragma once

#include "checkpoints/safetensors.hpp"

// Recognises a network by the names and shapes of its tensors.
namespace cleanfold::trainers {

/// The built-in ResNet that these weights belong to, or "plain" if they are not ResNet weights.
std::string encoder_for(const checkpoints::TensorMap& weights);

/// The settings for the network that these weights belong to, as in `model.arch = "monai:resnet18"`. Empty if
/// it is not known.
std::string settings_for_weights(const checkpoints::TensorMap& weights);

}  // namespace cleanfold::trainers
