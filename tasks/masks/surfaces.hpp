#pragma once

#include "tasks/masks/class_map.hpp"

namespace cleanfold::tasks {

/// The positions of `runs` that have a face on the outside of `members` or of the grid, in memory order. A
/// face on ignored positions looks through them.
std::vector<Position> surface_of(const ClassMap& map, const ClassSet& members, std::span<const Run> runs);

/// For each point of `from`, in no fixed order, the exact Euclidean distance to the nearest point of `to`,
/// which must not be empty.
std::vector<float> distances_between(std::vector<Position> from, std::span<const Position> to,
                                     const Grid& grid);

}  // namespace cleanfold::tasks
