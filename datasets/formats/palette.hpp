#pragma once

#include <string>
#include <string_view>

#include "datasets/formats/volume.hpp"

namespace cleanfold {

// PNG, TIFF and BMP files that hold indices into a list of colours. These throw InputError with the reason
// alone.

/// The colours as RGB triples. Empty for any other file.
std::string read_palette(std::string_view bytes);
/// The indices, on the grid that the file's colours would be decoded to.
Volume decode_indices(std::string_view bytes);

}  // namespace cleanfold
