#pragma once

#include "trainers/pt2/graph.hpp"

namespace cleanfold::trainers::pt2 {

using NamedArguments = std::vector<std::pair<std::string, Argument>>;

/// The node for a target such as "torch.ops.aten.conv2d.default" or "_operator.floordiv", without its
/// results. Throws InputError, naming the operator or the argument, if this LibTorch does not have it.
Node bind_operator(const std::string& target, const NamedArguments& arguments);

}  // namespace cleanfold::trainers::pt2
