#include "datasets/volumes/display.hpp"

namespace cleanfold {
namespace {

constexpr double white = 65535;

bool is_displayed(const VolumeInfo& info, const Settings::Preprocess& preprocess) {
  return info.radiograph && preprocess.window.empty() && !preprocess.raw_radiographs;
}

}  // namespace

Volume to_display_range(Volume volume, const Settings::Preprocess& preprocess) {
  if (!is_displayed(volume.info, preprocess)) return volume;
  for (float& value : volume.values) value = static_cast<float>(std::rint(white * volume.brightness(value)));
  volume.info = to_display_range(std::move(volume.info), preprocess);
  return volume;
}

VolumeInfo to_display_range(VolumeInfo info, const Settings::Preprocess& preprocess) {
  if (!is_displayed(info, preprocess)) return info;
  info.range = {0, white, true};
  info.note = "radiographs: each is brought to 0..65535 by its own window";
  return info;
}

bool is_8_bit_picture(const VolumeInfo& info) {
  const bool picture = info.channels == 3 || info.modality == "US";
  return info.kind == VolumeKind::dicom && picture && info.range.low == 0 && info.range.high == 255;
}

}  // namespace cleanfold
