#pragma once

#include <string_view>

#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {

// read_image_info() and decode_image() for one format.

ImageInfo read_png_info(std::string_view bytes);
Image decode_png(std::string_view bytes);

// read_palette(), decode_indices() and decode_alpha() for one format.

std::string read_png_palette(std::string_view bytes);
Image decode_png_indices(std::string_view bytes);
std::optional<Image> decode_png_alpha(std::string_view bytes);

}  // namespace cleanfold::datasets
