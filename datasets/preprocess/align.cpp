#include "datasets/preprocess/align.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "base/problems.hpp"
#include "datasets/preprocess/orient.hpp"

namespace cleanfold::datasets {
namespace {

// In voxels. Headers hold rounded values, and the error grows towards the far corner.
constexpr double tolerance = 0.25;

std::string size_text(const VolumeInfo& info) {
  return fmt::format("{}", std::span(info.size).last(std::max<std::size_t>(info.axes, 2)));
}

std::string place_text(const VolumeInfo& stored) {
  const VolumeInfo info = to_lps(stored);
  Vector origin = info.frame.value().origin;
  for (double& part : origin) part += 0.0;  // turns -0 into 0
  return fmt::format("{} voxels of [{:.4g}] mm from ({:.5g})", size_text(info),
                     fmt::join(std::span(info.spacing).last(info.axes), ", "), fmt::join(origin, ", "));
}

// The centres of the voxels in the corners.
std::array<Vector, 8> corners_of(const Extent& size) {
  std::array<Vector, 8> corners{};
  for (std::size_t i = 0; i < corners.size(); ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      corners[i][axis] = static_cast<double>((i >> axis & 1) * (size[axis] - 1));
  }
  return corners;
}

bool falls_within(const Affine& map, const Extent& from, const Extent& to, double margin) {
  return std::ranges::all_of(corners_of(from), [&](const Vector& corner) {
    const Vector at = map(corner);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (!(at[axis] >= -margin && at[axis] <= static_cast<double>(to[axis] - 1) + margin)) return false;
    }
    return true;
  });
}

// The permutation and flips of axes that map one grid to the other, if `map` is that within the tolerance.
std::optional<Affine> as_axis_permutation(const Affine& map, const Extent& from, const Extent& to) {
  Affine turn{.steps = {}};
  std::array<bool, 3> taken{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector& step = map.steps[axis];
    const auto onto = static_cast<std::size_t>(
        std::ranges::max_element(step, {}, [](double part) { return std::abs(part); }) - step.begin());
    if (std::exchange(taken[onto], true) || from[axis] != to[onto]) return std::nullopt;
    turn.steps[axis][onto] = std::copysign(1.0, step[onto]);
    if (step[onto] < 0) turn.origin[onto] = static_cast<double>(to[onto] - 1);
  }
  const auto near = [](double a, double b) { return std::abs(a - b) <= tolerance; };
  for (const Vector& corner : corners_of(from)) {
    if (!std::ranges::equal(map(corner), turn(corner), near)) return std::nullopt;
  }
  return turn;
}

// Whether each voxel of a grid of this size has the same place in both frames.
bool coincide(const Affine& a, const Affine& b, const Extent& size) {
  return as_axis_permutation(a.then(b.inverse()), size, size) == Affine();
}

// Refuses a file whose qform and sform disagree, unless both files have the same size and sform. nibabel
// reads the sform and ITK often the qform, so it is unknown which transform the other file was derived from.
void refuse_two_forms(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun) {
  if (other.size == sample.size && coincide(other.frame.value(), sample.frame.value(), sample.size)) return;
  for (const VolumeInfo* info : {&sample, &other}) {
    if (!info->qform || coincide(*info->qform, info->frame.value(), info->size)) continue;
    throw InputError(fmt::format(
        "the qform and the sform of {} give different positions, and programs differ in which they follow, "
        "so it "
        "is not known how the two files lie on each other; give that file one transform as both, or, if they "
        "match voxel by voxel, give both files the same sform",
        info == &sample ? noun : "this file"));
  }
}

Alignment align_in_space(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun) {
  refuse_two_forms(other, sample, noun);
  const VolumeInfo upright = to_lps(sample);
  const Affine map = upright.frame.value().then(other.frame.value().inverse());
  if (const auto turn = as_axis_permutation(map, upright.size, other.size))
    return {Alignment::Kind::same_voxels, *turn};
  const auto refusal = [&](std::string_view why, std::string_view advice) {
    return InputError(fmt::format("{} {}: in LPS it has {}, against {}; {}", why, noun, place_text(other),
                                  place_text(sample), advice));
  };
  // The same size at another position usually means that the header was lost in a conversion to an array.
  if (std::ranges::is_permutation(other.size, sample.size)) {
    throw refusal("it has the size but not the position or direction of",
                  "if the two match voxel by voxel, save it with the other's affine, and else resample it");
  }
  // 3D Slicer crops a segmentation to what was drawn: possibly one slice, or if empty one voxel anywhere.
  const bool cropped = !other.segments.empty() && sample.axes == 3;
  if (cropped && voxels_in(other.size) == 1) return {Alignment::Kind::other_grid, map};
  if ((other.axes != sample.axes && !cropped) ||
      (!falls_within(map, upright.size, other.size, 1) &&
       !falls_within(map.inverse(), other.size, upright.size, 1))) {
    throw refusal("it neither covers nor lies within",
                  "check that the two belong together, and resample it to the other's grid");
  }
  return {Alignment::Kind::other_grid, map};
}

// An array that was made from a scan runs z, y, x if ITK read it, and x, y, z if nibabel did.
Alignment align_by_size(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun) {
  const bool mixed = (other.kind == VolumeKind::array) != (sample.kind == VolumeKind::array);
  const bool dicom = other.kind == VolumeKind::dicom || sample.kind == VolumeKind::dicom;
  const std::size_t first = sample.axes == 3 ? 0 : 1;
  Extent reversed = sample.size;
  std::swap(reversed[first], reversed[2]);
  const bool straight = other.size == sample.size;
  const bool transposed = other.size == reversed;
  if (!straight && !(transposed && mixed && !dicom)) {
    throw InputError(fmt::format(
        "expected the size of {}, {}, found {}{}; save both on one grid", noun, size_text(sample),
        size_text(other), transposed ? ", as if one were transposed or turned by its EXIF orientation" : ""));
  }
  if (mixed && (dicom ? sample.axes == 3 : straight && transposed)) {
    throw InputError(fmt::format(
        "only one of it and {} is a scan with an orientation, and their size of {} does not tell the order "
        "of the other's {}; save both as scans with one affine, or both as arrays or images",
        noun, size_text(sample), dicom ? "slices" : "axes"));
  }
  Affine order;
  if (!straight) std::swap(order.steps[first], order.steps[2]);
  const Affine map = lps_to_stored(sample).then(order);
  if (mixed || other.frame || sample.frame) return {Alignment::Kind::as_stored, map};
  return {other.turned == sample.turned ? Alignment::Kind::same_voxels : Alignment::Kind::upright, map};
}

}  // namespace

Alignment align(const VolumeInfo& other, const VolumeInfo& sample, std::string_view noun) {
  return other.frame && sample.frame ? align_in_space(other, sample, noun)
                                     : align_by_size(other, sample, noun);
}

}  // namespace cleanfold::datasets
