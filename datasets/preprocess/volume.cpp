#include "datasets/preprocess/volume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/problems.hpp"
#include "datasets/preprocess/image.hpp"
#include "datasets/preprocess/orient.hpp"

namespace cleanfold::datasets {
namespace {

void check_finite(const Volume& volume) {
  const auto is_bad = [](float value) { return !std::isfinite(value); };
  const auto first = std::ranges::find_if(volume.values, is_bad);
  if (first == volume.values.end()) return;
  const auto nans = std::ranges::count_if(volume.values, [](float value) { return std::isnan(value); });
  throw InputError(
      fmt::format("expected finite values, found {} NaN and {} infinite or beyond float32 among {}; replace "
                  "them, as with "
                  "numpy.nan_to_num, or leave the sample out",
                  nans, std::ranges::count_if(volume.values, is_bad) - nans, volume.values.size()));
}

// The median of each channel's corners. The minimum may be a scanner's marker, or below a background of 0.
std::vector<float> background_of(const Volume& volume) {
  const auto [depth, height, width] = volume.info.size;
  std::vector<float> backgrounds;
  for (std::size_t channel = 0; channel < volume.info.channels; ++channel) {
    std::array<float, 8> corners{};
    for (std::size_t i = 0; i < corners.size(); ++i) {
      const std::size_t z = channel * depth + i / 4 * (depth - 1);
      corners[i] = volume.values[(z * height + i / 2 % 2 * (height - 1)) * width + i % 2 * (width - 1)];
    }
    std::ranges::sort(corners);
    backgrounds.push_back(corners[3]);
  }
  return backgrounds;
}

// The values are viewed as [blocks, axis, inner], so the innermost loop runs over contiguous memory.
void fit_axis(Volume& volume, std::size_t axis, std::size_t to, Fit fit, const std::vector<float>& padding) {
  Extent& size = volume.info.size;
  const std::size_t from = std::exchange(size[axis], to);
  const std::size_t inner = axis == 0 ? size[1] * size[2] : axis == 1 ? size[2] : 1;
  const std::size_t blocks = volume.values.size() / (from * inner);
  const std::vector<Taps> all = taps_for(fit, from, to);
  std::vector<float> result(blocks * to * inner);
  std::vector<double> sums(inner);
  float* out = result.data();
  for (std::size_t block = 0; block < blocks; ++block) {
    for (const Taps& taps : all) {
      std::ranges::fill(sums, taps.weights.empty() ? padding[block * volume.info.channels / blocks] : 0);
      const float* in = &volume.values[(block * from + taps.first) * inner];
      for (const double weight : taps.weights) {
        for (double& sum : sums) sum += weight * *in++;
      }
      for (const double sum : sums) *out++ = static_cast<float>(sum);
    }
  }
  volume.values = std::move(result);
}

// Axes that shrink go first, so that no intermediate volume is larger than both the input and the output.
void fit_to(Volume& volume, const Extent& size, Fit fit, const std::vector<float>& padding = {}) {
  for (const bool shrinking : {true, false}) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::size_t from = volume.info.size[axis];
      if (shrinking ? size[axis] < from : size[axis] > from) fit_axis(volume, axis, size[axis], fit, padding);
    }
  }
}

void convert_channels(Volume& volume, std::size_t channels) {
  std::vector<float>& values = volume.values;
  const std::size_t before = std::exchange(volume.info.channels, channels);
  const std::size_t plane = values.size() / before;
  if (before == 3 && channels == 1) {
    for (std::size_t i = 0; i < plane; ++i) {
      values[i] = static_cast<float>(grey_of(values[i], values[plane + i], values[2 * plane + i]));
    }
  }
  values.resize(channels * plane);
  for (std::size_t i = before * plane; i < values.size(); ++i) values[i] = values[i - plane];
}

}  // namespace

Extent size_at_spacing(const VolumeInfo& info, const std::vector<double>& spacing) {
  Extent size = info.size;
  for (std::size_t i = 0; i < spacing.size(); ++i) {
    const std::size_t axis = 3 - spacing.size() + i;
    const double length = std::round(static_cast<double>(size[axis]) * info.spacing[axis] / spacing[i]);
    size[axis] = static_cast<std::size_t>(std::clamp(length, 1.0, 2.0 * max_voxels));
  }
  return size;
}

std::string preprocess_volume(Volume volume, const SampleLayout& layout,
                              const settings::Settings::Preprocess& preprocess) {
  check_finite(volume);
  if (layout.shape.size() == 1) return to_elements(volume.values, layout.type);
  volume = to_lps(std::move(volume));
  convert_channels(volume, layout.shape[0]);
  fit_to(volume, size_at_spacing(volume.info, preprocess.spacing), Fit::resize);
  const std::size_t voxels = voxels_in(volume.info.size);
  for (std::size_t channel = 0; channel < volume.info.channels; ++channel)
    clip_to_window(std::span(volume.values).subspan(channel * voxels, voxels), preprocess.window.of(channel));

  Extent size{1, 1, 1};
  std::copy_backward(layout.shape.begin() + 1, layout.shape.end(), size.end());
  std::vector<float> padding = background_of(volume);
  for (std::size_t channel = 0; channel < padding.size(); ++channel) {
    if (const auto& window = preprocess.window.of(channel); !window.empty())
      padding[channel] = static_cast<float>(window[0]);
  }
  fit_to(volume, size, fit_of(preprocess), padding);
  return to_elements(volume.values, layout.type);
}

}  // namespace cleanfold::datasets
