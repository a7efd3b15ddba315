#pragma once

#include <string>
#include <string_view>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// PNG, TIFF and BMP files that hold indices into a list of colours. These throw InputError with the reason
// alone.

/// The palette as RGB triples. Empty if the file has none.
std::string read_palette(std::string_view bytes);
/// Each pixel's palette index, on the same grid as the decoded colours.
Volume decode_indices(std::string_view bytes);

}  // namespace cleanfold::datasets
