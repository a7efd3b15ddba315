#pragma once

#include "settings/architectures.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold {

/// The network of architecture_of(spec.settings), from the table of factories. Throws InputError if it cannot
/// serve the task, or take samples of that shape.
std::unique_ptr<Model> make_model(const ModelSpec& spec, c10::Device device);

/// The built-in ResNet that these weights are for, or "plain" if they are no ResNet's.
std::string encoder_for(const TensorMap& weights);

// The table's entries.
std::unique_ptr<Model> make_mlp(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_cnn(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_resnet(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_unet(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_gcn(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> load_plugin(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> load_scripted(const ModelSpec& spec, c10::Device device);

}  // namespace cleanfold
