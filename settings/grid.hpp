#pragma once

#include <optional>
#include <string>
#include <vector>

#include "settings/assignment.hpp"

namespace cleanfold {

/// The most arms that a sweep may make of one, and the most candidates that an arm may be tuned over.
inline constexpr std::size_t max_grid_points = 256;

/// What follows "sweep." or "tune." in a key of those tables; empty for the table itself.
std::optional<std::string> key_in_grid(const std::string& key);

/// The arms that one arm of the file stands for: itself, or one for each point of its sweep, named by
/// adding to `name`. With no name, the arm is "main". Of `assignments`, all that reach this arm, the later
/// win, whether they give a setting one value or a list to sweep or tune.
std::vector<Arm> expand_arm(const std::string& name, const std::vector<Assignment>& assignments,
                            Problems& problems);

/// The arm as it is with each of its candidates, or just the arm if it is not tuned.
std::vector<Arm> candidates_of(const Arm& arm);

}  // namespace cleanfold
