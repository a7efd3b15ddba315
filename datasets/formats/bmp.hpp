#pragma once

#include "datasets/formats/image.hpp"

namespace cleanfold::datasets {

// Uncompressed BMP of 1, 4, 8, 24 or 32 bits; see image.hpp and palette.hpp. A palette of greys gives a grey
// image. ITK's reader is not used: it cannot read fewer than 8 bits per pixel, or from memory.

bool is_bmp(std::string_view bytes);
ImageInfo read_bmp_info(std::string_view bytes);
Image decode_bmp(std::string_view bytes);
std::string read_bmp_palette(std::string_view bytes);
Image decode_bmp_indices(std::string_view bytes);

}  // namespace cleanfold::datasets
