#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "datasets/geometry/affine.hpp"

namespace cleanfold {

/// A mask as its case's own tools read it.
struct MaskFile {
  std::string extension;  // ".nii.gz" for a scan, ".png" for an image, ".npy" for an array
  std::string bytes;
};

/// All that it takes to write classes as a file on a case's own grid. It is stored byte for byte.
struct MaskEncoding {
  enum class Container : std::uint64_t { nifti, npy, png };

  Container container = Container::npy;
  Extent size{};       // of the file, as it is stored
  Affine to_original;  // from its indices to those of the classes
  std::uint64_t preamble_bytes = 0;
  std::array<char, 768> preamble{};  // the file's header, or a PNG's palette
  std::uint64_t element_bytes = 1;
  std::array<std::array<char, 4>, 256> elements{};  // what is written for each class

  /// `classes` are in LPS, of size `original`. Where the file reaches beyond them, it gets class 0.
  MaskFile encode(std::span<const std::uint8_t> classes, const Extent& original) const;
};

}  // namespace cleanfold
