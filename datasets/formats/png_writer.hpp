#pragma once

#include <string>
#include <string_view>

namespace cleanfold::datasets {

/// The content of a PNG file. The bytes per pixel in `pixels` select the format:
/// - 1: grey, or indices if there is a `palette` of RGB triples;
/// - 2: 16-bit grey in the machine's byte order;
/// - 3: RGB.
std::string encode_png(std::size_t height, std::size_t width, std::string_view pixels,
                       std::string_view palette = {});

}  // namespace cleanfold::datasets
