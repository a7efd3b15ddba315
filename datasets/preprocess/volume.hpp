#pragma once

#include <string>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// The lengths of a volume in LPS at preprocess.spacing: its own if that is empty, else the nearest whole
/// numbers, of which none is 0 or far beyond max_voxels.
Extent size_at_spacing(const VolumeInfo& info, const std::vector<double>& spacing);

/// The elements of the volume in `layout`, which common_volume_layout() gave: in LPS, then at
/// preprocess.spacing, within preprocess.window, and of preprocess.size. Throws InputError, with the reason
/// alone, if a value is not finite.
std::string preprocess_volume(Volume volume, const SampleLayout& layout,
                              const Settings::Preprocess& preprocess);

}  // namespace cleanfold
