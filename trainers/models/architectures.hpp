#pragma once

#include "trainers/models/model.hpp"

namespace cleanfold {

// For build_model. Each throws InputError if the network cannot take samples of that shape.
std::unique_ptr<Model> make_mlp(const ModelSpec& spec);
std::unique_ptr<Model> make_cnn(const ModelSpec& spec);
std::unique_ptr<Model> make_resnet(const ModelSpec& spec);
std::unique_ptr<Model> make_unet(const ModelSpec& spec);
std::unique_ptr<Model> make_gcn(const ModelSpec& spec);
std::unique_ptr<Model> load_plugin(const ModelSpec& spec);
std::unique_ptr<Model> load_scripted(const ModelSpec& spec, c10::Device device);

}  // namespace cleanfold
