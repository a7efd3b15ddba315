#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "datasets/preprocess/orient.hpp"
#include "datasets/sources/file_list.hpp"
#include "planning/init/guesses.hpp"

namespace cleanfold::planning {
namespace {

using Grids = std::vector<datasets::VolumeInfo>;

constexpr std::size_t headers_read = 200;
constexpr double imagenet_side = 224;
constexpr double least_side = 64;  // a ResNet halves the side five times
constexpr std::array<double, 3> largest_volume{64, 128, 128};

// For each spatial axis, the `share` quantile of `measure` over the grids.
std::vector<double> quantiles(const Grids& grids, double share, const auto& measure) {
  std::vector<double> result;
  for (std::size_t axis = 3 - grids.front().axes; axis < 3; ++axis) {
    std::vector<double> all;
    for (const datasets::VolumeInfo& grid : grids) all.push_back(measure(grid, axis));
    std::ranges::sort(all);
    result.push_back(all[std::lround(share * static_cast<double>(all.size() - 1))]);
  }
  return result;
}

double length_of(const datasets::VolumeInfo& grid, std::size_t axis) {
  return static_cast<double>(grid.size[axis]);
}

double spacing_of(const datasets::VolumeInfo& grid, std::size_t axis) {
  return grid.spacing[axis];
}

double millimetres_of(const datasets::VolumeInfo& grid, std::size_t axis) {
  return length_of(grid, axis) * grid.spacing[axis];
}

double with_digits(double value, int digits) {
  return Json::parse(fmt::format("{:.{}g}", value, digits)).get<double>();
}

void guess_volume_size(const Grids& grids, bool spaced, Draft& draft) {
  std::vector<double> spacing = quantiles(grids, 0.5, spacing_of);
  const std::vector<double> extent =
      spaced ? quantiles(grids, 0.9, millimetres_of) : quantiles(grids, 0.5, length_of);
  std::vector<int> size;
  bool coarsened = false;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double voxels = spaced ? extent[axis] / spacing[axis] : extent[axis];
    coarsened = coarsened || voxels > largest_volume[axis];
    size.push_back(static_cast<int>(std::clamp(std::round(voxels), 1.0, largest_volume[axis])));
    if (spaced) spacing[axis] = with_digits(std::max(spacing[axis], extent[axis] / largest_volume[axis]), 3);
  }
  if (spaced) {
    draft.set("preprocess.spacing", spacing,
              coarsened ? "guess: mm along z, y, x, coarse enough for a whole scan to fit the size"
                        : "mm along z, y, x: the median");
  }
  draft.set("preprocess.size", size,
            spaced ? "guess: holds nine scans in ten whole; cut or padded around the centre"
                   : fmt::format("guess: z, y, x; the median is {}", fmt::join(extent, " x ")));
}

// Only a common spacing is needed, not a size: masks are scored on their own grids, and patches limit memory.
void guess_common_spacing(const Grids& grids, Draft& draft) {
  std::vector<double> spacing = quantiles(grids, 0.5, spacing_of);
  std::string reason = "in mm: the median";
  const std::vector<double> size = quantiles(grids, 0.5, length_of);
  for (std::size_t axis = 0; spacing.size() == 3 && axis < 3; ++axis) {
    const std::size_t a = (axis + 1) % 3;
    const std::size_t b = (axis + 2) % 3;
    const double others = std::max(spacing[a], spacing[b]);
    const double thin = std::max(quantiles(grids, 0.1, spacing_of)[axis], others);
    if (spacing[axis] <= 3 * others || 3 * size[axis] >= std::min(size[a], size[b]) || thin == spacing[axis])
      continue;
    spacing[axis] = thin;
    reason += "; across the thick slices the 10th percentile, so that the thinner ones lose little";
  }
  // Fewer digits would resample scans that all have this spacing.
  for (double& step : spacing) step = with_digits(step, 5);
  draft.set("preprocess.spacing", spacing, reason);
}

// The files of the first sample that has a readable file for each channel.
std::vector<datasets::ListedFile> first_sample(const datasets::FileList& list) {
  for (std::size_t row = 0; row < std::min(list.paths.size(), headers_read); ++row) {
    datasets::FileList channels{
        .folder = list.folder, .paths = {list.paths[row]}, .where = [](std::size_t) { return ""; }};
    for (const std::vector<std::string>& paths : list.more_channels) channels.paths.push_back(paths[row]);
    Problems reported_later;
    std::vector<datasets::ListedFile> files = datasets::inspect_files(channels, false, reported_later);
    if (std::ranges::all_of(files, &datasets::ListedFile::readable)) return files;
  }
  return {};
}

}  // namespace

void guess_image_size(const std::vector<double>& size, Draft& draft) {
  const double longest = std::max(size[0], size[1]);
  const double scale = std::clamp(longest, least_side, imagenet_side) / longest;
  std::vector<int> chosen;
  for (const double length : size)
    chosen.push_back(std::max(8, 8 * static_cast<int>(std::lround(length * scale / 8))));
  draft.set("preprocess.size", chosen,
            fmt::format("guess: y, x; the median is {}{}", fmt::join(size, " x "),
                        scale > 1 ? ", which is small for a ResNet" : "; smaller trains faster"));
}

void guess_preprocessing(const datasets::FileList& list, const std::vector<std::string>& modalities,
                         Draft& draft) {
  const std::vector<std::string>& paths = list.paths;
  datasets::FileList some{.folder = list.folder, .where = [](std::size_t) { return std::string(); }};
  const std::size_t count = std::min(paths.size(), headers_read);
  for (std::size_t i = 0; i < count; ++i) some.paths.push_back(paths[i * paths.size() / count]);
  Problems reported_later;
  std::vector<datasets::ListedFile> files = datasets::inspect_files(some, false, reported_later);
  std::erase_if(files, std::not_fn(&datasets::ListedFile::readable));
  if (files.empty()) return;
  Grids grids;
  for (const datasets::ListedFile& file : files) {
    if (file.grid().axes == files.front().grid().axes) grids.push_back(datasets::to_lps(file.grid()));
  }
  if (grids.front().axes == 0) return;

  const auto has = [&](std::size_t channels) {
    return std::ranges::count(grids, channels, &datasets::VolumeInfo::channels) > 0;
  };
  if (files.front().volume && has(1) && has(3))
    draft.set("preprocess.channels", 3, "some files are grey, and others in colour");

  const bool spaced = std::ranges::count(quantiles(grids, 0, spacing_of), 0) == 0;
  if (draft.settings().data.task->has_masks) {
    if (spaced) guess_common_spacing(grids, draft);
    if (grids.front().axes == 3) guess_cropping(files, draft);
  } else if (grids.front().axes == 3) {
    guess_volume_size(grids, spaced, draft);
  } else {
    guess_image_size(quantiles(grids, 0.5, length_of), draft);
  }
  if (files.front().volume) guess_intensities(first_sample(list), modalities, draft);
}

}  // namespace cleanfold::planning
