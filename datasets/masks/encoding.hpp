#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "datasets/geometry/affine.hpp"

namespace cleanfold::datasets {

/// A mask file in a format that the tools for the case's own files can read.
struct MaskFile {
  std::string extension;  // ".nii.gz" for a scan, ".png" for an image, ".npy" for an array
  std::string bytes;
};

/// Everything needed to write a class map as a file on a case's own grid. Stored in the cache as raw bytes.
struct MaskEncoding {
  enum class Container : std::uint64_t { nifti, npy, png };

  Container container = Container::npy;
  Extent size{};       // of the file, as it is stored
  Affine to_original;  // from the file's indices to the indices of the class map
  std::uint64_t preamble_bytes = 0;
  std::array<char, 768> preamble{};  // the file's header, or a PNG's palette
  std::uint64_t element_bytes = 1;
  std::array<std::array<char, 4>, 256> elements{};  // the bytes to write for each class number

  /// `classes` is in LPS, of size `original`. Positions of the file outside that grid get class 0.
  MaskFile encode(std::span<const std::uint8_t> classes, const Extent& original) const;
};

}  // namespace cleanfold::datasets
