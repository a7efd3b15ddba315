#pragma once

#include <string_view>

#include "datasets/formats/image.hpp"
#include "datasets/formats/tiff_reader.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

bool is_tiff(std::string_view bytes);
/// Whether the file fits an Image: one grey or RGB page of unsigned values of up to 16 bits.
bool is_tiff_image(std::string_view bytes);

// read_image_info() and decode_image() for one format.
ImageInfo read_tiff_info(std::string_view bytes);
Image decode_tiff(std::string_view bytes);
Image decode_tiff_page(std::string_view bytes, Palettes palettes);
std::optional<Image> decode_tiff_alpha(std::string_view bytes);

// These read any TIFF file. Pages are stacked along z, unless the file's description says they are channels.
// Thumbnails are skipped.
VolumeInfo read_tiff_stack_info(std::string_view bytes);
Volume decode_tiff_stack(std::string_view bytes, Palettes palettes = Palettes::as_colours);

}  // namespace cleanfold::datasets
