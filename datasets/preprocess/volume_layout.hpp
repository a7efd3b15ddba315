#pragma once

#include <string>
#include <vector>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

struct NamedVolume {
  std::string name;  // for messages
  VolumeInfo info;
};

/// The layout that preprocess_volume() can bring all of these volumes to. Its type is the narrowest lossless
/// one, which is float32 after any interpolation. With `sizes_may_differ`, it has the size of the first.
/// Throws InputError, with the reason alone, if the volumes disagree with each other or with `preprocess`.
SampleLayout common_volume_layout(std::vector<NamedVolume> volumes,
                                  const settings::Settings::Preprocess& preprocess,
                                  std::vector<std::string>& notes, bool sizes_may_differ = false);

}  // namespace cleanfold::datasets
