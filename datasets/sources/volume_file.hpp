#pragma once

#include <optional>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// Readers for NIfTI, NRRD, MetaImage, DICOM, .npy and the TIFF files that fail is_tiff_image(). The format is
// detected from the content; a folder is a DICOM series. These throw InputError with the reason alone.
// `three_axes` is as in guess_array_info().

/// Whether the file starts like one of these formats, or like any TIFF file.
bool is_volume(std::string_view bytes);
/// What decode_volume() will give, from headers alone. Empty if the file has none of these formats.
std::optional<VolumeInfo> read_volume_info(const fs::path& path, bool three_axes);
Volume decode_volume(const fs::path& path, bool three_axes);

}  // namespace cleanfold::datasets
