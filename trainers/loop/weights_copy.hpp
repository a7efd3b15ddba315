#pragma once

#include "settings/architectures.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {

/// Whether training is sure to leave this tensor unchanged. A user's frozen module may still write to it.
inline bool is_constant(const Model& model, const settings::Settings& settings, const std::string& name) {
  return settings::architecture_of(settings).built_in && model.is_frozen(name);
}

/// Copies the model's state into `copy`, on the model's device. Reuses the memory of `copy`, unless something
/// else still refers to it, such as a checkpoint that is being written. Constants are shared with the model.
void copy_weights(const Model& model, const settings::Settings& settings, checkpoints::TensorMap& copy);

}  // namespace cleanfold::trainers
