#pragma once

#include <string>
#include <vector>

#include "settings/assignment.hpp"

namespace cleanfold {

inline constexpr std::size_t max_arm_name = 100;

/// Whether a folder of this name can lie in a run directory.
bool can_name_an_arm(const std::string& name);

/// `pretrained-lr0.001-optimizer_sgd`: the arm's own name, if any, and a part for each swept setting. It
/// does not depend on the other values of the sweep. With neither, "main".
std::string swept_name(const std::string& name, const std::vector<Assignment>& point);

}  // namespace cleanfold
