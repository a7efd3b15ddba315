#pragma once

#include "settings/architectures.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Builds the network of architecture_of(spec.settings). Throws InputError if the network does not support
/// the task or the sample shape.
std::unique_ptr<Model> make_model(const ModelSpec& spec, c10::Device device);

// The factories that make_model() chooses from.
std::unique_ptr<Model> make_mlp(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_cnn(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_resnet(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_unet(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> make_gcn(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> load_plugin(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> load_exported(const ModelSpec& spec, c10::Device device);
std::unique_ptr<Model> load_scripted(const ModelSpec& spec, c10::Device device);

}  // namespace cleanfold::trainers
