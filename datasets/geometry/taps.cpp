#include "datasets/geometry/taps.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::datasets {
namespace {

// A triangle filter that widens with the reduction, so that every input contributes.
std::vector<Taps> resize_taps(std::size_t from, std::size_t to) {
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double radius = std::max(step, 1.0);
  std::vector<Taps> all(to);
  for (std::size_t i = 0; i < to; ++i) {
    const double centre = (static_cast<double>(i) + 0.5) * step;
    Taps& taps = all[i];
    taps.first = static_cast<std::size_t>(std::max(0.0, std::round(centre - radius)));
    const std::size_t end = std::min(from, static_cast<std::size_t>(std::round(centre + radius)));
    double total = 0;
    for (std::size_t j = taps.first; j < end; ++j) {
      const double distance = std::abs(static_cast<double>(j) + 0.5 - centre) / radius;
      total += taps.weights.emplace_back(std::max(0.0, 1 - distance));
    }
    for (double& weight : taps.weights) weight /= total;
  }
  return all;
}

std::vector<Taps> crop_pad_taps(std::size_t from, std::size_t to) {
  const std::size_t cut = std::max<std::int64_t>(0, -crop_pad_offset(from, to));
  const std::size_t added = std::max<std::int64_t>(0, crop_pad_offset(from, to));
  std::vector<Taps> all(to);
  for (std::size_t i = 0; i < std::min(from, to); ++i) all[added + i] = {cut + i, {1.0}};
  return all;
}

}  // namespace

Fit fit_of(const settings::Settings::Preprocess& preprocess) {
  const bool cropped = preprocess.fit == "auto" ? !preprocess.spacing.empty() : preprocess.fit == "crop_pad";
  return !preprocess.size.empty() && cropped ? Fit::crop_pad : Fit::resize;
}

std::int64_t crop_pad_offset(std::size_t from, std::size_t to) {
  return (static_cast<std::int64_t>(to) - static_cast<std::int64_t>(from)) / 2;
}

std::vector<Taps> taps_for(Fit fit, std::size_t from, std::size_t to) {
  return fit == Fit::resize && from != to ? resize_taps(from, to) : crop_pad_taps(from, to);
}

}  // namespace cleanfold::datasets
