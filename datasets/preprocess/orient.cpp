#include "datasets/preprocess/orient.hpp"

#include <algorithm>
#include <cmath>

namespace cleanfold::datasets {
namespace {

// For z, y and x of the result: the stored axis, and whether it is read backwards.
struct AxisPermutation {
  std::array<std::size_t, 3> source{0, 1, 2};
  std::array<bool, 3> reversed{};

  bool operator==(const AxisPermutation&) const = default;
};

AxisPermutation turn_for(const VolumeInfo& info) {
  const bool flat = info.axes < 3;
  const auto cosine = [&](std::size_t stored, std::size_t axis) {
    return flat && stored == 0 ? 0 : info.direction[stored][2 - axis];
  };
  AxisPermutation best;
  double best_score = -1;
  std::array<std::size_t, 3> order = best.source;
  do {
    double score = 0;
    for (std::size_t axis = 0; axis < 3; ++axis) score += std::abs(cosine(order[axis], axis));
    // The margin keeps rounding from deciding between two orders at 45 degrees.
    if (score < best_score + 1e-5) continue;
    best_score = score;
    best.source = order;
  } while (std::ranges::next_permutation(order).found);
  for (std::size_t axis = 0; axis < 3; ++axis) best.reversed[axis] = cosine(best.source[axis], axis) < 0;
  for (std::size_t axis = 2; flat && axis > 0; --axis) {
    if (best.source[axis] != 0) continue;
    std::swap(best.source[axis], best.source[axis - 1]);
    std::swap(best.reversed[axis], best.reversed[axis - 1]);
  }
  return best;
}

}  // namespace

Affine lps_to_stored(const VolumeInfo& info) {
  const AxisPermutation turn = turn_for(info);
  Affine map{.steps = {}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t stored = turn.source[axis];
    map.steps[axis][stored] = turn.reversed[axis] ? -1 : 1;
    if (turn.reversed[axis]) map.origin[stored] = static_cast<double>(info.size[stored] - 1);
  }
  return map;
}

VolumeInfo to_lps(const VolumeInfo& info) {
  const AxisPermutation turn = turn_for(info);
  VolumeInfo turned = info;
  turned.channels_last = false;
  if (info.frame) turned.frame = lps_to_stored(info).then(*info.frame);
  if (info.qform) turned.qform = lps_to_stored(info).then(*info.qform);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    turned.size[axis] = info.size[turn.source[axis]];
    turned.spacing[axis] = info.spacing[turn.source[axis]];
    turned.direction[axis] = info.direction[turn.source[axis]];
    for (double& part : turned.direction[axis]) part = turn.reversed[axis] ? -part : part;
  }
  return turned;
}

Volume to_lps(Volume volume) {
  const VolumeInfo& info = volume.info;
  const AxisPermutation turn = turn_for(info);
  const bool interleaved = info.channels_last && info.channels > 1;
  if (turn == AxisPermutation() && !interleaved) return {to_lps(info), std::move(volume.values)};

  const std::size_t unit = interleaved ? info.channels : 1;
  const Extent strides{unit * info.size[1] * info.size[2], unit * info.size[2], unit};
  std::array<std::vector<std::size_t>, 3> offsets;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t stored = turn.source[axis];
    for (std::size_t i = 0; i < info.size[stored]; ++i) offsets[axis].push_back(i * strides[stored]);
    if (turn.reversed[axis]) std::ranges::reverse(offsets[axis]);
  }
  Volume turned{to_lps(info), std::vector<float>(info.values())};
  float* out = turned.values.data();
  for (std::size_t channel = 0; channel < info.channels; ++channel) {
    const float* first = &volume.values[channel * (interleaved ? 1 : info.values() / info.channels)];
    for (const std::size_t z : offsets[0]) {
      for (const std::size_t y : offsets[1]) {
        for (const std::size_t x : offsets[2]) *out++ = first[z + y + x];
      }
    }
  }
  return turned;
}

}  // namespace cleanfold::datasets
