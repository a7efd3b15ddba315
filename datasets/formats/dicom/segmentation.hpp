#pragma once

#include <cstdint>

#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// For each segment of a DICOM SEG file, the voxels of `image` that it covers, in the image's stored order. A
/// fractional segment covers those with at least a half. Throws InputError, with the reason alone, unless its
/// pixels are voxels of the image.
std::vector<std::vector<std::uint32_t>> voxels_of_dicom_segments(const fs::path& path,
                                                                 const VolumeInfo& image);

}  // namespace cleanfold
