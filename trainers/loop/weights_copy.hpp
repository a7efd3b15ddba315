#pragma once

#include "settings/architectures.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold {

/// Whether training leaves this tensor alone for certain. A user's frozen module may still write to its own.
inline bool is_constant(const Model& model, const Settings& settings, const std::string& name) {
  return architecture_of(settings).built_in && model.is_frozen(name);
}

/// Makes `copy` hold the model's state, on the model's device, in the memory that it has already unless
/// something else, such as a checkpoint under way, still refers to that. Constants are shared with the model.
void copy_weights(const Model& model, const Settings& settings, TensorMap& copy);

}  // namespace cleanfold
