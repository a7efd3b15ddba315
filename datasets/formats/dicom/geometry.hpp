#pragma once

#include "datasets/formats/dicom/attributes.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// These throw InputError with the reason alone.

/// Sets spacing and direction, and gives the position of each frame's first pixel where the file has one.
std::vector<std::optional<Vector>> read_dicom_geometry(const DicomAttributes& file, VolumeInfo& info);

/// The directions under which to_lps() shows a radiograph as viewers do: as it is stored, unless the file
/// says that the feet are not at the bottom.
std::array<Vector, 3> upright_directions(const DicomAttributes& file);

}  // namespace cleanfold::datasets
