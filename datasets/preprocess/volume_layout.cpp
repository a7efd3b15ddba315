#include "datasets/preprocess/volume_layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/problems.hpp"
#include "base/text.hpp"
#include "datasets/geometry/taps.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/preprocess/orient.hpp"
#include "datasets/preprocess/volume.hpp"

namespace cleanfold::datasets {
namespace {

using Volumes = std::vector<NamedVolume>;

std::string_view kind_of(const VolumeInfo& info) {
  return info.axes == 3 ? "a volume" : info.axes == 2 ? "a single slice" : "a row of features";
}

template <class T>
std::span<const T> used(const std::array<T, 3>& values, std::size_t axes) {
  return std::span(values).last(axes);
}

// The `share` quantile of `member` over the volumes, for each axis.
template <class T>
std::vector<T> quantile(const Volumes& volumes, std::array<T, 3> VolumeInfo::* member, double share) {
  std::vector<T> result;
  for (std::size_t axis = 3 - volumes[0].info.axes; axis < 3; ++axis) {
    std::vector<T> all;
    for (const NamedVolume& volume : volumes) all.push_back((volume.info.*member)[axis]);
    std::ranges::sort(all);
    result.push_back(
        all[std::min(all.size() - 1, static_cast<std::size_t>(share * static_cast<double>(all.size())))]);
  }
  return result;
}

void check_alike(const Volumes& volumes, const settings::Settings::Preprocess& preprocess) {
  const auto& [first_name, first] = volumes[0];
  for (const auto& [name, info] : volumes) {
    if (info.axes != first.axes) {
      throw InputError(fmt::format("{} is {}, but {} is {}; list samples of one kind", first_name,
                                   kind_of(first), name, kind_of(info)));
    }
    if (preprocess.channels && info.axes > 0) {
      if (info.channels == 1 || info.channels == 3) continue;
      throw InputError(
          fmt::format("preprocess.channels converts between grey and RGB, but {} has {} channels; remove the "
                      "setting to keep them all",
                      name, info.channels));
    }
    if (info.channels != first.channels) {
      throw InputError(fmt::format("{} has {}, but {} has {}; {}", first_name,
                                   count_of(first.channels, first.axes > 0 ? "channel" : "feature"), name,
                                   info.channels,
                                   first.axes > 0 && first.channels * info.channels == 3
                                       ? "set preprocess.channels to 1 for grey or 3 for RGB"
                                       : "save the same number in all"));
    }
  }
}

void check_one_scale(const Volumes& volumes, const settings::Settings::Preprocess& preprocess) {
  if (preprocess.is_scale_free()) return;
  const auto refuse_both = [&](const auto& is_one, const auto& is_other, std::string_view mend) {
    const auto one = std::ranges::find_if(volumes, is_one, &NamedVolume::info);
    const auto other = std::ranges::find_if(volumes, is_other, &NamedVolume::info);
    if (one == volumes.end() || other == volumes.end()) return;
    throw InputError(fmt::format(
        R"({} is read as {}, but {} as {}; {}, leave it out, or set preprocess.normalize = "sample" and no window)",
        one->name, one->info.note, other->name, other->info.note.empty() ? "it is stored" : other->info.note,
        mend));
  };
  refuse_both([](const VolumeInfo& info) { return info.in_suv; },
              [](const VolumeInfo& info) { return info.modality == "PT" && !info.in_suv; },
              "complete its header");
  refuse_both([](const VolumeInfo& info) { return info.radiograph && !info.note.empty(); },
              [](const VolumeInfo& info) { return !info.radiograph; }, "give it a radiograph's Modality");
}

void check_axes(const NamedVolume& volume, std::string_view key, std::size_t count) {
  if (count == 0 || count == volume.info.axes) return;
  throw InputError(fmt::format("{} has {} numbers, but {} is {}; give {}", key, count, volume.name,
                               kind_of(volume.info), volume.info.axes == 3 ? "[z, y, x]" : "[y, x]"));
}

void check_limit(const VolumeInfo& info, const std::string& what, std::string_view advice) {
  auto values = static_cast<double>(info.channels);
  for (const std::size_t length : info.size) values *= static_cast<double>(length);
  if (values <= max_voxels) return;
  throw InputError(fmt::format("{} would have {} x {} voxels, and the limit is {} in all; {}", what,
                               info.channels, fmt::join(used(info.size, info.axes), " x "), max_voxels,
                               advice));
}

// Sets each volume's size to its size at `spacing`. Returns whether any size changed.
bool resample(Volumes& volumes, const std::vector<double>& spacing) {
  bool changed = false;
  for (auto& [name, info] : volumes) {
    if (std::ranges::count(used(info.spacing, info.axes), 0) > 0) {
      throw InputError(fmt::format(
          "preprocess.spacing is set, but {} does not give its own spacing; remove the setting and use "
          "preprocess.size alone",
          name));
    }
    const Extent size = size_at_spacing(info, spacing);
    changed |= std::exchange(info.size, size) != size;
    check_limit(info, "at preprocess.spacing, " + name, "raise the spacing, which is in millimetres");
  }
  return changed;
}

void note_spacings(const Volumes& volumes, std::vector<std::string>& notes) {
  const auto finest = quantile(volumes, &VolumeInfo::spacing, 0);
  const auto coarsest = quantile(volumes, &VolumeInfo::spacing, 1);
  const auto alike = [](double low, double high) { return high <= 1.1 * low; };
  if (std::ranges::count(finest, 0) > 0 || std::ranges::equal(finest, coarsest, alike)) return;
  notes.push_back(
      fmt::format("Spacings run from [{:.3g}] to [{:.3g}] mm; preprocess.spacing = [{:.3g}], their median, "
                  "gives all one scale.",
                  fmt::join(finest, ", "), fmt::join(coarsest, ", "),
                  fmt::join(quantile(volumes, &VolumeInfo::spacing, 0.5), ", ")));
}

void check_one_size(const Volumes& volumes, bool resampled) {
  const auto size_of = [](const NamedVolume& volume) { return volume.info.size; };
  std::set<Extent> sizes;
  for (const NamedVolume& volume : volumes) sizes.insert(size_of(volume));
  if (sizes.size() == 1) return;
  const auto describe = [](const NamedVolume& volume) {
    return fmt::format("{} ({})", used(volume.info.size, volume.info.axes), volume.name);
  };
  const auto [least, most] = std::ranges::minmax_element(volumes, {}, size_of);
  throw InputError(
      fmt::format("the {} have {} different sizes{}, from {} to {}; set a common one, such as their median, "
                  "preprocess.size = {}",
                  volumes[0].info.axes == 3 ? "volumes" : "images", sizes.size(),
                  resampled ? " at preprocess.spacing" : "", describe(*least), describe(*most),
                  quantile(volumes, &VolumeInfo::size, 0.5)));
}

}  // namespace

SampleLayout common_volume_layout(Volumes volumes, const settings::Settings::Preprocess& preprocess,
                                  std::vector<std::string>& notes, bool sizes_may_differ) {
  check_alike(volumes, preprocess);
  check_one_scale(volumes, preprocess);
  ValueRange range = volumes[0].info.range;
  std::set<std::string> readings;
  for (auto& [name, info] : volumes) {
    info = to_lps(info);
    range = range.joined(info.range);
    if (!info.note.empty() && readings.insert(info.note).second)
      notes.push_back(fmt::format("{} such as {} are read as {}.",
                                  info.kind == VolumeKind::array ? "Arrays" : "Files", name, info.note));
  }
  if (volumes[0].info.axes == 0) return {range.type(), {static_cast<std::int64_t>(volumes[0].info.channels)}};
  check_axes(volumes[0], "preprocess.size", preprocess.size.size());
  check_axes(volumes[0], "preprocess.spacing", preprocess.spacing.size());

  if (preprocess.spacing.empty() && !preprocess.follows_a_run) note_spacings(volumes, notes);
  bool blended = !preprocess.spacing.empty() && resample(volumes, preprocess.spacing);
  if (preprocess.size.empty() && !sizes_may_differ) check_one_size(volumes, !preprocess.spacing.empty());
  VolumeInfo result = volumes[0].info;
  std::ranges::copy_backward(preprocess.size, result.size.end());
  if (preprocess.channels) result.channels = *preprocess.channels;
  check_window_count(preprocess, result.channels);
  check_limit(result, "a sample", "lower preprocess.size");
  const bool stretched = !preprocess.size.empty() && fit_of(preprocess) == Fit::resize;
  for (const auto& [name, info] : volumes) {
    blended |= info.channels > result.channels || (stretched && info.size != result.size);
  }

  SampleLayout layout{.type =
                          blended ? ElementType::float32 : range.windowed(preprocess.window.values()).type()};
  if (range.whole && range.low == 0 && (range.high == 255 || range.high == 65535))
    layout.full_scale = range.high;
  layout.shape.push_back(static_cast<std::int64_t>(result.channels));
  for (const std::size_t length : used(result.size, result.axes))
    layout.shape.push_back(static_cast<std::int64_t>(length));
  return layout;
}

}  // namespace cleanfold::datasets
