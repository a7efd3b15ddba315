#pragma once

#include <string>
#include <vector>

#include "datasets/formats/volume.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

struct NamedVolume {
  std::string name;  // for messages
  VolumeInfo info;
};

/// The layout that preprocess_volume() can bring all of these to. Its type is the narrowest that loses
/// nothing, which after any interpolation is float32. Throws InputError, with the reason alone, if they
/// disagree with each other or with `preprocess`. If their sizes may differ, it has that of the first.
SampleLayout common_volume_layout(std::vector<NamedVolume> volumes, const Settings::Preprocess& preprocess,
                                  std::vector<std::string>& notes, bool sizes_may_differ = false);

}  // namespace cleanfold
