#pragma once

#include <cstdint>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// For each segment of a DICOM SEG file, the flat indices of the voxels of `image` that it covers, in the
/// image's stored order. A fractional segment covers the voxels whose fraction is at least 0.5. Throws
/// InputError, with the reason alone, unless the file's pixels coincide with voxels of the image.
std::vector<std::vector<std::uint32_t>> voxels_of_dicom_segments(const fs::path& path,
                                                                 const VolumeInfo& image);

}  // namespace cleanfold::datasets
