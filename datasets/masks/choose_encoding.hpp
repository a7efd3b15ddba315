#pragma once

#include "datasets/masks/mask_list.hpp"

namespace cleanfold {

/// Writes classes with the table's values on the grid of `mask`, as near to its format as they allow. Only
/// the file's header is read, so an image can stand in for a mask that it does not have.
MaskEncoding choose_encoding(const Mask& mask, const ClassTable& table, bool palette_as_colours);

}  // namespace cleanfold
