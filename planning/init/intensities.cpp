#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

enum class Scale {
  hounsfield,
  shared,     // one scale for all samples, as in SUV and in pictures
  own,        // each sample has its own scale, as in MRI
  unchanged,  // nnU-Net's "noNorm"
};

std::optional<Scale> scale_named(const std::string& modality) {
  const std::string name = lower(trim(modality));
  const auto is_one_of = [&](std::string_view names) {
    return std::ranges::count(split(names, ' '), name) > 0;
  };
  if (is_one_of("ct cta cect ncct")) return Scale::hounsfield;
  if (is_one_of("suv rtdose dose rgb_to_0_1")) return Scale::shared;
  if (name == "nonorm") return Scale::unchanged;
  for (const char* start : {"mr", "t1", "t2", "flair", "adc", "dwi", "pet", "zscore", "rescale"}) {
    if (name.starts_with(start)) return Scale::own;
  }
  return std::nullopt;
}

// Air is at -1000 Hounsfield units, and no other modality has many voxels near that value.
bool looks_like_ct(const datasets::Volume& volume, std::size_t channel) {
  const datasets::VolumeInfo& info = volume.info;
  const std::size_t voxels = datasets::voxels_in(info.size);
  const auto share = [&](float low, float high) {
    std::size_t within = 0;
    for (std::size_t i = 0; i < voxels; ++i) {
      const float value =
          volume.values[info.channels_last ? i * info.channels + channel : channel * voxels + i];
      within += value >= low && value <= high ? 1 : 0;
    }
    return static_cast<double>(within) / static_cast<double>(voxels);
  };
  return share(-1100, -700) > 0.02 && share(-200, 300) > 0.02;
}

Scale scale_of(const datasets::Volume& volume, std::size_t channel, const std::string& name) {
  const datasets::VolumeInfo& info = volume.info;
  const bool picture = info.radiograph || (info.channels_last && info.channels == 3);
  if (picture || info.in_suv) return Scale::shared;
  const std::optional<Scale> named = scale_named(name.empty() ? info.modality : name);
  // Some data sets are published with their CT already scaled.
  const auto [low, high] = std::ranges::minmax(volume.values);
  if (named == Scale::hounsfield && (low >= 0 || high - low < 100)) return Scale::shared;
  if (named) return *named;
  return looks_like_ct(volume, channel)             ? Scale::hounsfield
         : info.kind == datasets::VolumeKind::array ? Scale::shared
                                                    : Scale::own;
}

}  // namespace

void guess_intensities(const std::vector<datasets::ListedFile>& files,
                       const std::vector<std::string>& modalities, Draft& draft) try {
  std::vector<Scale> scales;
  for (const datasets::ListedFile& file : files) {
    const datasets::Volume volume = file.decode(false);
    for (std::size_t channel = 0; channel < volume.info.channels && volume.info.axes > 0; ++channel)
      scales.push_back(
          scale_of(volume, channel, scales.size() < modalities.size() ? modalities[scales.size()] : ""));
  }
  Json windows = Json::array();
  Json modes = Json::array();
  // With masks, each fold finds the window in its own training part.
  const bool has_masks = draft.settings().data.task->has_masks;
  for (const Scale scale : scales) {
    windows.push_back(scale == Scale::hounsfield ? Json{-1000, 400} : Json::array());
    modes.push_back(scale == Scale::own                       ? "sample"
                    : scale == Scale::unchanged               ? "none"
                    : scale == Scale::hounsfield && has_masks ? "foreground"
                                                              : "train");
  }
  const auto has = [&](Scale scale) { return std::ranges::count(scales, scale) > 0; };
  const std::string basis = modalities.empty() ? "guess" : fmt::format("for {}", fmt::join(modalities, ", "));
  if (has(Scale::hounsfield) && has_masks) {
    draft.set("preprocess.normalize", modes.size() == 1 ? modes.front() : modes,
              basis + ": CT is clipped and scaled by the values in the masks of each fold's training part");
    return;
  }
  if (has(Scale::hounsfield))
    draft.set("preprocess.window", scales.size() == 1 ? windows.front() : windows,
              basis + ": CT, in Hounsfield units; [-160, 240] shows soft tissue");
  // A single "sample" would scale all channels together.
  if (has(Scale::own) || has(Scale::unchanged))
    draft.set("preprocess.normalize", modes.size() == 1 ? modes.front() : modes,
              basis + R"(: "sample" where each scan has a scale of its own, as in MRI)");
} catch (const InputError&) {
  return;  // `check` names the file and the fault
}

}  // namespace cleanfold::planning
