#pragma once

#include <optional>
#include <string>

#include "trainers/models/initializer.hpp"

namespace cleanfold::trainers {

/// PyTorch's default initializer for the tensor `name`, given all tensors of the model and the class of each
/// module ("Conv2d"). Empty for a layer that torch.nn does not define.
std::optional<Initializer> pytorch_default(const std::string& name, const checkpoints::TensorMap& state,
                                           const std::map<std::string, std::string>& module_types);

}  // namespace cleanfold::trainers
