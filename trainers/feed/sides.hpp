#pragma once

#include <span>

#include "trainers/feed/sources.hpp"

namespace cleanfold::trainers {

/// `axes` without those along which some class keeps to one side in the masks of these rows. A side is that
/// of the sample's centre, or that of the centre of the whole foreground.
std::vector<std::string> axes_without_sides(std::vector<std::string> axes, const Sources& sources,
                                            std::span<const int> rows);

}  // namespace cleanfold::trainers
