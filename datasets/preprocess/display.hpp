#pragma once

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The white level, 255 or 65535, of a DICOM colour or ultrasound image, whose values have no unit. Else 0.
double picture_white(const VolumeInfo& info);

/// Rescales DICOM images whose values have no unit. Other volumes stay unchanged.
/// - Colour and ultrasound images are scaled to preprocess.picture_white.
/// - Radiographs differ in bit depth and exposure, so each is mapped to 0..65535 by its own window, as in a
///   viewer, unless preprocess.window asks for the file's units.
Volume to_display_range(Volume volume, const settings::Settings::Preprocess& preprocess);
/// The VolumeInfo that the overload above will return.
VolumeInfo to_display_range(VolumeInfo info, const settings::Settings::Preprocess& preprocess);

}  // namespace cleanfold::datasets
