#include "datasets/copies/mismatch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cleanfold::datasets::copies {
namespace {

// The displacement of the second of two grids from the first, in pixels along each axis.
using Shift = std::array<float, 3>;

// Early exits: beyond these thresholds, a finer alignment would not change the decision.
constexpr float least_coarse_correlation = 0.5F;
constexpr float worth_refining = 0.3F;
constexpr float perfect = 0.0002F;

float mean_of(const Grid& grid) {
  return std::accumulate(grid.values.begin(), grid.values.end(), 0.0F) /
         static_cast<float>(grid.values.size());
}

Grid squared(Grid grid, float centre = 0) {
  for (float& value : grid.values) value = (value - centre) * (value - centre);
  return grid;
}

Grid band_pass(const Grid& grid) {
  Grid band = blur(grid, 1);
  const Grid background = blur(band, 3);
  for (std::size_t i = 0; i < band.values.size(); ++i) band.values[i] -= background.values[i];
  return band;
}

// The band-passed image, divided by its local RMS. So faint texture counts nearly as much as the strong edges
// that many images share, such as a frame, a caption or the outline of the body.
Grid detail_of(const Grid& grid) {
  Grid band = band_pass(grid);
  Grid power = squared(band);
  const float mean = mean_of(power);
  const float floor = 0.1F * mean + 1e-9F;  // keeps the noise of flat regions from being amplified
  power = blur(std::move(power), 3);
  for (std::size_t i = 0; i < band.values.size(); ++i) band.values[i] /= std::sqrt(power.values[i] + floor);
  return band;
}

// The x of the vertex of the parabola through (-1, before), (0, at) and (1, after).
float vertex(float before, float at, float after) {
  const float curvature = before - 2 * at + after;
  return curvature == 0 ? 0 : std::clamp((before - after) / (2 * curvature), -1.0F, 1.0F);
}

// Pads each line and slice with zeros, so that a shift along any axis is an offset into the flat vector.
UnitVector padded(const Grid& grid, const Shape& shape) {
  const auto [depth, height, width] = grid.shape;
  std::vector<float> values(volume_of(shape));
  for (std::int64_t line = 0; line < static_cast<std::int64_t>(depth) * height; ++line)
    std::copy_n(&grid.values[line * width], width,
                &values[(line / height * shape[1] + line % height) * shape[2]]);
  return unit_vector(values);
}

struct Peak {
  float correlation = -1;
  Shift shift{};
};

Peak best_shift(const Grid& a, const Grid& b) {
  Shape reach{};
  Shape shape{};
  for (int axis = 0; axis < 3; ++axis) {
    reach[axis] = (a.shape[axis] + 2) / 6;
    shape[axis] = a.shape[axis] + (axis > 0 && a.shape[axis] > 1 ? reach[axis] + 1 : 0);
  }
  const UnitVector first = padded(a, shape);
  const UnitVector second = padded(b, shape);
  const auto correlation = [&](const Shape& shift) {
    const int offset = (shift[0] * shape[1] + shift[1]) * shape[2] + shift[2];
    return offset < 0 ? dot(std::span(first).subspan(-offset), second)
                      : dot(std::span(second).subspan(offset), first);
  };
  Peak peak;
  Shape best{};
  for (int z = -reach[0]; z <= reach[0]; ++z) {
    for (int y = -reach[1]; y <= reach[1]; ++y) {
      for (int x = -reach[2]; x <= reach[2]; ++x) {
        if (const float value = correlation({z, y, x}); value > peak.correlation) {
          peak.correlation = value;
          best = {z, y, x};
        }
      }
    }
  }
  const float highest = peak.correlation;
  for (int axis = 0; axis < 3; ++axis) {
    if (reach[axis] == 0) continue;
    Shape beside = best;
    beside[axis] = best[axis] - 1;
    const float before = correlation(beside);
    beside[axis] = best[axis] + 1;
    const float after = correlation(beside);
    const float fraction = vertex(before, highest, after);
    peak.shift[axis] = static_cast<float>(best[axis]) + fraction;
    peak.correlation += (after - before) * fraction / 4;
  }
  return peak;
}

// Crops `length` values along `axis`. A fractional `start` is interpolated linearly.
Grid cut(const Grid& grid, int axis, float start, int length) {
  const auto whole = static_cast<std::size_t>(start);
  const double fraction = start - static_cast<float>(whole);
  std::vector<Taps> taps;
  for (std::size_t i = whole; i < whole + length; ++i)
    taps.push_back(fraction == 0 ? Taps{i, {1}} : Taps{i, {1 - fraction, fraction}});
  return filter(grid, axis, taps);
}

// Crops the border, which a shift may have filled with padding whose edge would dominate the correlation.
Grid interior(Grid grid) {
  for (int axis = 0; axis < 3; ++axis) {
    const int rim = grid.shape[axis] < 12 ? 0 : grid.shape[axis] / 8;
    if (rim > 0) grid = cut(grid, axis, static_cast<float>(rim), grid.shape[axis] - 2 * rim);
  }
  return grid;
}

// The mismatch in the overlap. Each grid gets half of the subpixel shift, so both are blurred equally.
float mismatch_at(Grid a, Grid b, const Shift& shift) {
  for (int axis = 0; axis < 3; ++axis) {
    if (shift[axis] == 0) continue;
    const int whole = static_cast<int>(std::lround(shift[axis]));
    const float half = (shift[axis] - static_cast<float>(whole)) / 2;
    const int margin = half == 0 && a.shape[axis] < 24 ? 0 : 1;  // resizing smears padding into the edge
    const int length = a.shape[axis] - std::abs(whole) - 2 * margin;
    if (length < 3) return 1;
    a = cut(a, axis, static_cast<float>(std::max(-whole, 0) + margin) - half, length);
    b = cut(b, axis, static_cast<float>(std::max(whole, 0) + margin) + half, length);
  }
  return 1 - dot(unit_vector(detail_of(a).values), unit_vector(detail_of(b).values));
}

struct Alignment {
  float mismatch = 1;
  unsigned mirrored = 0;
  Shift shift{};
};

// One step of coordinate descent on the shift.
void refine(const Grid& a, const Grid& b, Alignment& best) {
  for (int axis = 0; axis < 3 && best.mismatch > perfect && best.mismatch < worth_refining; ++axis) {
    if (a.shape[axis] < 8) continue;
    const auto moved = [&](float steps) {
      Shift shift = best.shift;
      shift[axis] += 0.4F * steps;
      return shift;
    };
    const Shift shift =
        moved(vertex(mismatch_at(a, b, moved(-1)), best.mismatch, mismatch_at(a, b, moved(1))));
    if (const float value = mismatch_at(a, b, shift); value < best.mismatch)
      best = {value, best.mirrored, shift};
  }
}

// Brightening saturates the highlights. If one image is 5 to 90% saturated, this clips the same fraction of
// the other, and returns true.
bool clip_alike(Grid& a, Grid& b) {
  const auto highlights = [](const Grid& grid) {
    return std::ranges::count_if(grid.values, [](float value) { return value > 0.99F; });
  };
  const auto most = std::max(highlights(a), highlights(b));
  if (20 * most < std::ssize(a.values) || 10 * most > 9 * std::ssize(a.values)) return false;
  Grid& darker = highlights(a) == most ? b : a;
  std::vector<float> sorted = darker.values;
  std::ranges::nth_element(sorted, sorted.end() - most);
  for (float& value : darker.values) value = std::min(value, *(sorted.end() - most));
  return true;
}

}  // namespace

float mismatch(const Grid& a, const Grid& b) {
  Shape coarse = a.shape;
  for (int& length : coarse) length = std::min(length, std::ranges::min(a.shape) > 4 ? 12 : 24);
  const Grid first = detail_of(interior(resize(a, coarse)));
  const Grid second = detail_of(interior(resize(b, coarse)));
  std::array<Peak, 8> peaks;
  for (unsigned axes = 0; axes < peaks.size(); ++axes) {
    if (coarse[0] > 1 || axes % 2 == 0) peaks[axes] = best_shift(first, mirror(second, axes));
  }
  // A nearly symmetric image has several peaks.
  const float highest = std::ranges::max(peaks, {}, &Peak::correlation).correlation;
  Alignment best;
  for (unsigned axes = 0; axes < peaks.size(); ++axes) {
    auto [correlation, shift] = peaks[axes];
    if (correlation < std::max(least_coarse_correlation, 0.95F * highest)) continue;
    for (int axis = 0; axis < 3; ++axis)
      shift[axis] *= static_cast<float>(a.shape[axis]) / static_cast<float>(coarse[axis]);
    const Grid moving = mirror(b, axes);
    for (const Shift& tried :
         {Shift{std::round(shift[0]), std::round(shift[1]), std::round(shift[2])}, shift}) {
      if (const float value = mismatch_at(a, moving, tried); value < best.mismatch)
        best = {value, axes, tried};
    }
  }
  if (best.mismatch == 1) return 1;
  Grid fixed = a;
  Grid moving = mirror(b, best.mirrored);
  refine(fixed, moving, best);
  return clip_alike(fixed, moving) ? std::min(best.mismatch, mismatch_at(fixed, moving, best.shift))
                                   : best.mismatch;
}

bool is_smooth(const Grid& grid) {
  return mean_of(squared(band_pass(grid))) < 0.01F * mean_of(squared(grid, mean_of(grid)));
}

}  // namespace cleanfold::datasets::copies
