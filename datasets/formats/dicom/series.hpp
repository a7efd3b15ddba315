#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// `path` is a DICOM file, or a folder with one series at any depth. Slices are ordered by their positions,
// never by name or number. Several series, a gap or a repeated position is an InputError with the reason.

/// Whether the file has DICOM content or the extension .dcm.
bool is_dicom_file(const fs::path& file);

VolumeInfo read_dicom_info(const fs::path& path);
Volume decode_dicom(const fs::path& path);

}  // namespace cleanfold::datasets
