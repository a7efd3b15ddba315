#pragma once

#include "settings/settings.hpp"

namespace cleanfold::settings {

/// One resolution of the built-in U-Net. The lists have an entry for each axis.
struct UNetStage {
  std::int64_t width;
  std::vector<std::int64_t> kernel;
  std::vector<std::int64_t> stride;  // from the stage before
  int blocks;                        // of a residual encoder; 0 for the plain one
};

/// From the highest resolution down. Not for a ResNet encoder.
std::vector<UNetStage> unet_stages(const Settings::Model& model, std::size_t axes);

/// Whether deep supervision gives the decoder's stage a head. As in nnU-Net, the lowest one has none.
inline bool has_auxiliary_head(std::size_t stage, std::size_t stages) {
  return stage > 0 && stage + 2 < stages;
}

}  // namespace cleanfold::settings
