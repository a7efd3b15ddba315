#pragma once

#include <string_view>

#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {

/// The orientation, 1 to 8, in an EXIF block that starts at its TIFF header. It is 1, upright, if the tag
/// is absent or the block is damaged, which is how viewers treat it.
int exif_orientation(std::string_view block);

ImageInfo upright(ImageInfo stored, int orientation);
/// Turns and mirrors an image whose channels are last.
Image upright(Image stored, int orientation);

}  // namespace cleanfold::datasets
