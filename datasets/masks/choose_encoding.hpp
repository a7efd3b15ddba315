#pragma once

#include "datasets/masks/mask_list.hpp"

namespace cleanfold::datasets {

/// The encoding that writes classes with the table's values on the grid of `mask`, in a format as close to
/// the mask's as the values allow. Reads only the header, so an image can stand in for its missing mask.
MaskEncoding choose_encoding(const Mask& mask, const ClassTable& table, bool palette_as_colours);

}  // namespace cleanfold::datasets
