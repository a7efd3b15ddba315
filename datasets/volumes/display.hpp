#pragma once

#include "configs/schema/settings.hpp"
#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// Radiographs differ in bit depth and exposure, and only their windows make them alike. So each is brought
/// to 0..65535 as a viewer shows it, unless preprocess.window asks for the file's units. Others stay as they
/// are.
Volume to_display_range(Volume volume, const Settings::Preprocess& preprocess);
/// What that will give.
VolumeInfo to_display_range(VolumeInfo info, const Settings::Preprocess& preprocess);

/// Whether it is a DICOM picture of 8 bits whose values have no unit. Beside those of 16 bits, its values are
/// multiplied by 257.
bool is_8_bit_picture(const VolumeInfo& info);

}  // namespace cleanfold
