#pragma once

#include <string>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// The size of a volume in LPS after resampling to `spacing`; its own size if `spacing` is empty. Each length
/// is rounded, and clamped to between 1 and 2 * max_voxels.
Extent size_at_spacing(const VolumeInfo& info, const std::vector<double>& spacing);

/// The preprocessed volume as elements of `layout`, which comes from common_volume_layout(). The steps:
/// reorient to LPS, resample to preprocess.spacing, clip to preprocess.window, fit to preprocess.size. Throws
/// InputError, with the reason alone, if a value is not finite.
std::string preprocess_volume(Volume volume, const SampleLayout& layout,
                              const settings::Settings::Preprocess& preprocess);

}  // namespace cleanfold::datasets
