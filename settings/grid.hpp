#pragma once

#include <optional>
#include <string>
#include <vector>

#include "settings/assignment.hpp"

namespace cleanfold::settings {

/// The limit on the points of one arm's [sweep], and on the candidates of its [tune].
inline constexpr std::size_t max_grid_points = 256;

/// The rest of `key` after "sweep." or "tune.". An empty string for the table itself; nullopt for other keys.
std::optional<std::string> key_in_grid(const std::string& key);

/// Expands one arm of the file into an arm for each point of its sweep, or into itself if it has no sweep.
/// Their names extend `name`; without any name the arm is "main". `assignments` are all that apply to this
/// arm. A later assignment wins, whether it gives one value or a list to sweep or tune.
std::vector<Arm> expand_arm(const std::string& name, const std::vector<Assignment>& assignments,
                            Problems& problems);

/// A copy of the arm for each [tune] candidate, or just the arm if it is not tuned.
std::vector<Arm> candidates_of(const Arm& arm);

}  // namespace cleanfold::settings
