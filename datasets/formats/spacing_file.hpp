#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Reads the spacing of the TIFF stack CASE.tif or CASE_0000.tif from {"spacing": [z, y, x]} in a CASE.json
/// beside it, as nnU-Net does. Adds the JSON file to `info.files`. Throws InputError if it is malformed.
void apply_spacing_file(const fs::path& stack, VolumeInfo& info);

}  // namespace cleanfold::datasets
