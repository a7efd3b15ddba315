#include "datasets/preprocess/display.hpp"

namespace cleanfold::datasets {
namespace {

// The white level after to_display_range(), or 0 if the values stay unchanged.
double white_for(const VolumeInfo& info, const settings::Settings::Preprocess& preprocess) {
  if (info.radiograph) return preprocess.window.empty() && !preprocess.raw_radiographs ? 65535 : 0;
  const double own = picture_white(info);
  return own > 0 && own != preprocess.picture_white ? preprocess.picture_white : 0;
}

}  // namespace

double picture_white(const VolumeInfo& info) {
  const bool picture = info.kind == VolumeKind::dicom && (info.channels == 3 || info.modality == "US");
  return picture && info.range.low == 0 && (info.range.high == 255 || info.range.high == 65535)
             ? info.range.high
             : 0;
}

Volume to_display_range(Volume volume, const settings::Settings::Preprocess& preprocess) {
  const double white = white_for(volume.info, preprocess);
  if (white == 0) return volume;
  for (float& value : volume.values) {
    const double share = volume.info.radiograph ? volume.brightness(value) : value / volume.info.range.high;
    value = static_cast<float>(std::rint(white * share));
  }
  volume.info = to_display_range(std::move(volume.info), preprocess);
  return volume;
}

VolumeInfo to_display_range(VolumeInfo info, const settings::Settings::Preprocess& preprocess) {
  const double white = white_for(info, preprocess);
  if (white == 0) return info;
  info.range = {0, white, true};
  if (info.radiograph) info.note = "radiographs: each is brought to 0..65535 by its own window";
  return info;
}

}  // namespace cleanfold::datasets
