#pragma once

#include <span>
#include <string_view>

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

// NumPy arrays as samples. These throw InputError with the reason alone; the caller adds the file's name.

/// A first or last axis of at most this length is read as channels.
inline constexpr std::size_t most_array_channels = 4;

/// A whole .npy file of numbers.
struct NpyFile {
  NpyHeader header;
  std::string_view elements;
};

NpyFile read_npy(std::string_view bytes);

/// Infers from the shape of one sample whether it is features, an image or a volume. `three_axes` says that
/// the user expects volumes, even if an axis is short enough to be channels.
VolumeInfo guess_array_info(const NpyType& type, std::span<const std::size_t> shape, bool three_axes);

/// `elements` are in C order.
Volume array_volume(VolumeInfo info, const NpyType& type, std::string_view elements);

// For a .npy file that holds one sample.
VolumeInfo read_npy_info(std::string_view bytes, bool three_axes);
Volume decode_npy(std::string_view bytes, bool three_axes);

}  // namespace cleanfold::datasets
