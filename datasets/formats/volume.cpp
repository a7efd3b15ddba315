#include "datasets/formats/volume.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/problems.hpp"
#include "datasets/tables/cell_number.hpp"

namespace cleanfold::datasets {
namespace {

template <class T>
T load(const char* element) {
  T value;
  std::memcpy(&value, element, sizeof value);
  return value;
}

}  // namespace

void VolumeInfo::set_step(std::size_t axis, const Vector& way, double scale) {
  const double length = std::sqrt(way[0] * way[0] + way[1] * way[1] + way[2] * way[2]);
  if (!std::isnormal(length * scale)) return;
  spacing.at(axis) = length * std::abs(scale);
  for (std::size_t i = 0; i < 3; ++i) direction[axis][i] = way[i] / std::copysign(length, scale);
}

void VolumeInfo::place_at(const Vector& origin, const std::optional<Vector>& slice_step) {
  Affine placed{origin, direction};
  if (size[0] == 1) placed.steps[0] = cross(direction[2], direction[1]);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool unknown_thickness = size[axis] == 1 && spacing[axis] == 0;
    for (double& part : placed.steps[axis]) part *= unknown_thickness ? 1 : spacing[axis];
  }
  if (slice_step) placed.steps[0] = *slice_step;
  if (std::isnormal(placed.determinant()) && std::isfinite(origin[0] + origin[1] + origin[2])) frame = placed;
}

ValueRange Rescale::operator()(const ValueRange& stored) const {
  if (!stored.whole || slope != std::floor(slope) || intercept != std::floor(intercept)) return {};
  const auto [low, high] = std::minmax({stored.low * slope + intercept, stored.high * slope + intercept});
  return {low, high, true};
}

ValueRange range_of(const NpyType& type) {
  if (type.kind == 'f') return {};
  if (type.kind == 'b') return {0, 1, true};
  return ValueRange::of_bits(8 * static_cast<int>(type.bytes), type.kind == 'i');
}

void read_values(const NpyType& type, std::string_view elements, const Rescale& rescale, float* out) {
  const auto read_all = [&](auto number) {
    for (std::size_t at = 0; at < elements.size(); at += type.bytes) {
      const double value = number(&elements[at]) * rescale.slope + rescale.intercept;
      *out++ = fits_float32(value) || std::isnan(value) ? static_cast<float>(value) : HUGE_VALF;
    }
  };
  // Fast paths for the types that scanners write. The general conversion goes byte by byte.
  const bool native = type.big_endian == (std::endian::native == std::endian::big);
  const std::string name = native ? type.name() : "";
  if (name == "int16") return read_all([](const char* at) { return load<std::int16_t>(at); });
  if (name == "uint16") return read_all([](const char* at) { return load<std::uint16_t>(at); });
  if (name == "float32") return read_all([](const char* at) { return load<float>(at); });
  read_all([&](const char* at) { return type.number(at); });
}

void check_claimed_voxels(const VolumeInfo& info, std::size_t bytes_each, std::size_t room) {
  auto voxels = static_cast<double>(info.channels);  // a double, so the product cannot overflow
  for (const std::size_t length : info.size) voxels *= static_cast<double>(length);
  const std::string claim =
      fmt::format("its header claims {} x {} voxels", info.channels, fmt::join(info.size, " x "));
  if (voxels == 0) throw InputError(claim + ", which is none");
  if (voxels > max_voxels) throw InputError(fmt::format("{}, and the limit is {} in all", claim, max_voxels));
  if (info.values() * bytes_each > room) {
    throw InputError(claim + ", which the file cannot hold; it is truncated or damaged, so copy it again");
  }
}

}  // namespace cleanfold::datasets
