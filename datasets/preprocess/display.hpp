#pragma once

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// 255 or 65535 for DICOM's colours and ultrasound, whose values have no unit. Else 0.
double picture_white(const VolumeInfo& info);

/// Brings such a picture to preprocess.picture_white. Radiographs differ in bit depth and exposure, and only
/// their windows make them alike: each is brought to 0..65535 as a viewer shows it, unless preprocess.window
/// asks for the file's units. Others stay as they are.
Volume to_display_range(Volume volume, const Settings::Preprocess& preprocess);
/// What that will give.
VolumeInfo to_display_range(VolumeInfo info, const Settings::Preprocess& preprocess);

}  // namespace cleanfold
