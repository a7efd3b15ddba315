#pragma once

#include <optional>
#include <string>

#include "trainers/models/initializer.hpp"

namespace cleanfold {

/// How PyTorch initializes the tensor `name` of a layer, given all tensors of the model and the class of
/// each module ("Conv2d"). Nothing for a layer that torch.nn does not define.
std::optional<Initializer> pytorch_default(const std::string& name, const TensorMap& state,
                                           const std::map<std::string, std::string>& module_types);

}  // namespace cleanfold
