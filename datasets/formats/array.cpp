#include "datasets/formats/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "base/problems.hpp"

namespace cleanfold::datasets {

NpyFile read_npy(std::string_view bytes) {
  const auto take = [&](std::size_t count) {
    return std::string(std::exchange(bytes, bytes.substr(count)).substr(0, count));
  };
  NpyHeader header = read_npy_header(take, bytes.size());
  if (!header.type.is_numeric() || header.shape.empty() || bytes.empty()) {
    throw InputError(
        fmt::format("expected an array of numbers, found {} of shape {}", header.type.name(), header.shape));
  }
  return {std::move(header), bytes};
}

VolumeInfo guess_array_info(const NpyType& type, std::span<const std::size_t> shape, bool three_axes) {
  const std::size_t rank = shape.size();
  if (rank > 4) {
    throw InputError(fmt::format(
        "expected a sample of up to 4 axes, [C, D, H, W], found {}; join or drop the others", shape));
  }
  const bool short_first = shape.front() <= most_array_channels;
  const bool short_last = shape.back() <= most_array_channels;
  const bool has_channels =
      rank == 1 || rank == 4 || (rank == 3 && !three_axes && (short_first || short_last));
  VolumeInfo info{.axes = has_channels ? rank - 1 : rank, .range = range_of(type)};
  // If both ends are short, a last axis of 1 or 3 is likely to be grey or RGB.
  info.channels_last = has_channels && short_last && (!short_first || shape.back() % 2 == 1);
  if (has_channels) info.channels = info.channels_last ? shape.back() : shape.front();
  std::ranges::copy(info.channels_last ? shape.first(info.axes) : shape.last(info.axes),
                    info.size.end() - info.axes);
  check_claimed_voxels(info, 1, max_voxels);
  if (rank == 1) return info;

  const std::string_view noun = info.axes == 3 ? "volumes" : "images";
  const std::string_view grid = info.axes == 3 ? "D, H, W" : "H, W";
  info.note = !has_channels        ? fmt::format("grey {}, [{}]", noun, grid)
              : info.channels_last ? fmt::format("{} with channels last, [{}, C]", noun, grid)
                                   : fmt::format("{} with channels first, [C, {}]", noun, grid);
  return info;
}

Volume array_volume(VolumeInfo info, const NpyType& type, std::string_view elements) {
  Volume volume{std::move(info), std::vector<float>(elements.size() / type.bytes)};
  read_values(type, elements, {}, volume.values.data());
  return volume;
}

VolumeInfo read_npy_info(std::string_view bytes, bool three_axes) {
  const NpyHeader header = read_npy(bytes).header;
  return guess_array_info(header.type, header.shape, three_axes);
}

Volume decode_npy(std::string_view bytes, bool three_axes) {
  NpyFile file = read_npy(bytes);
  NpyHeader& header = file.header;
  VolumeInfo info = guess_array_info(header.type, header.shape, three_axes);
  if (!header.fortran_order) return array_volume(std::move(info), header.type, file.elements);
  header.shape.insert(header.shape.begin(), 1);
  return array_volume(std::move(info), header.type, rows_from_fortran_order(header, file.elements, 0, 1));
}

}  // namespace cleanfold::datasets
