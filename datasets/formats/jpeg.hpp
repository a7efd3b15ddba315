#pragma once

#include <string_view>

#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {

// read_image_info() and decode_image() for one format.

ImageInfo read_jpeg_info(std::string_view bytes);
Image decode_jpeg(std::string_view bytes);

}  // namespace cleanfold::datasets
