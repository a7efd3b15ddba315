#include "datasets/copies/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"

namespace cleanfold::datasets::copies {
namespace {

// A parabolic (Welch) window, which suppresses the borders, since a shift changes them.
double window(int x, int length) {
  const int rim = length / 24 * 2;
  const double place = (x - rim + 0.5) / (length - 2 * rim);
  return std::max(0.0, 4 * place * (1 - place));
}

// The windowed Fourier basis: the cosine, then the sine, of each frequency.
std::vector<Taps> fourier_taps(int length, int frequencies) {
  std::vector<Taps> taps(2 * static_cast<std::size_t>(frequencies));
  for (std::size_t i = 0; i < taps.size(); ++i) {
    const std::size_t frequency = i / 2;
    for (int x = 0; x < length; ++x) {
      const double place = (x + 0.5) / length;
      const double phase = 2 * std::numbers::pi * static_cast<double>(frequency) * (place - 0.5);
      // Rounded, as the last bit of a cosine differs between C libraries.
      const auto wave = static_cast<float>(i % 2 == 0 ? std::cos(phase) : std::sin(phase));
      taps[i].weights.push_back(window(x, length) * wave);
    }
  }
  return taps;
}

// The powers at (±z, ±y, ±x) are added up, since mirroring exchanges them.
std::vector<float> magnitudes_of(Grid grid, const std::array<std::vector<Taps>, 3>& taps) {
  Grid level = grid;  // becomes the window-weighted mean
  Grid weight{grid.shape, std::vector<float>(grid.values.size(), 1)};
  for (int axis = 0; axis < 3; ++axis) {
    level = filter(level, axis, {taps[axis].front()});
    weight = filter(weight, axis, {taps[axis].front()});
  }
  const float mean = level.values[0] / weight.values[0];
  for (float& value : grid.values) value -= mean;
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.shape[axis] > 1) grid = filter(grid, axis, taps[axis]);
  }
  const auto [depth, height, width] = grid.shape;
  const Shape bands{(depth + 1) / 2, (height + 1) / 2, (width + 1) / 2};
  std::vector<float> magnitudes(volume_of(bands));
  for (int i = 0; i < volume_of(grid.shape); ++i) {
    const int band = (i / width / height / 2 * bands[1] + i / width % height / 2) * bands[2] + i % width / 2;
    magnitudes[band] += grid.values[i] * grid.values[i];
  }
  // The second square root keeps the strongest frequencies from dominating, and the floor suppresses noise.
  const float floor = 0.001F * std::accumulate(magnitudes.begin(), magnitudes.end(), 0.0F);
  for (float& power : magnitudes) power = std::sqrt(std::sqrt(power + floor));
  const float total = std::accumulate(magnitudes.begin(), magnitudes.end(), 0.0F);
  for (float& magnitude : magnitudes) magnitude = total > 0 ? magnitude / total : 0;
  return magnitudes;
}

}  // namespace

std::vector<UnitVector> spectra_of(const std::vector<const Thumbnail*>& thumbnails, const Shape& shape) {
  const int most = std::ranges::min(shape) > 1 ? 6 : 12;
  std::array<std::vector<Taps>, 3> taps;
  for (int axis = 0; axis < 3; ++axis)
    taps[axis] = fourier_taps(shape[axis], std::min(shape[axis] / 8 + 4, most));
  std::vector<std::vector<float>> all(thumbnails.size());
  parallel_for(all.size(), [&](std::size_t i) { all[i] = magnitudes_of(thumbnails[i]->grid(), taps); });

  const auto count = static_cast<double>(all.size());
  std::vector<double> means(all.front().size());
  for (const auto& own : all) {
    for (std::size_t band = 0; band < own.size(); ++band) means[band] += own[band] / count;
  }
  std::vector<UnitVector> spectra;
  for (auto& own : all) {
    for (std::size_t band = 0; band < own.size(); ++band)
      own[band] = static_cast<float>(own[band] - means[band]);
    spectra.push_back(unit_vector(own));
  }
  return spectra;
}

}  // namespace cleanfold::datasets::copies
