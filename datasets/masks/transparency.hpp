#pragma once

#include <span>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Sets a mask's fully transparent pixels to 0, as if it were shown on black. If its visible pixels all have
/// one colour, alpha is the mask: it is thresholded at half its maximum, and a black colour becomes white.
void apply_transparency(Volume& mask, std::span<const float> alpha);

}  // namespace cleanfold::datasets
