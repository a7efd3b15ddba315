#pragma once

#include <map>
#include <string>

#include "trainers/models/initializer.hpp"

namespace cleanfold::trainers {

/// PyTorch's default initializers for the tensors that model.reinitialize names, given the class of each
/// module
/// ("Conv2d"). Adds notes to the model, which list the tensors of layers that torch.nn does not define.
std::vector<std::pair<NamedTensor, Initializer>> plan_reinitialization(
    Model& model, const settings::AllOrNames& asked, const std::map<std::string, std::string>& module_types);

}  // namespace cleanfold::trainers
