#pragma once

#include <string>
#include <vector>

#include "settings/assignment.hpp"

namespace cleanfold::settings {

inline constexpr std::size_t max_arm_name = 100;

/// Whether `name` is valid as an arm's folder in a run directory.
bool can_name_an_arm(const std::string& name);

/// The name of an arm in a sweep, such as `pretrained-lr0.001-optimizer_sgd`: `name`, if any, then one part
/// for each swept setting. Other points of the sweep do not affect it. "main" if both arguments are empty.
std::string swept_name(const std::string& name, const std::vector<Assignment>& point);

}  // namespace cleanfold::settings
