#pragma once

#include <type_traits>

#include "datasets/masks/encoding.hpp"

namespace cleanfold {

/// A Placement along z, y and x, with the size of the sample.
struct MaskGrids {
  std::uint64_t axes = 3;
  Extent original{}, stretched{}, prepared{};
  std::array<std::int64_t, 3> offset{};

  bool changed() const { return stretched != original || prepared != original; }
};

/// How many positions of a sample one class has, and where some of them are.
struct ClassSpread {
  std::uint32_t count = 0;
  std::array<std::uint32_t, 64> positions{};
};

/// A cache of masks is a SampleCache of bytes. Each row starts with this; then come a ClassSpread for each
/// class, the classes on the original grid and, if that was changed, those on the sample's.
struct MaskRecord {
  std::array<char, 8> magic{'c', 'f', '-', 'm', 'a', 's', 'k', '1'};
  std::uint64_t classes = 0;
  MaskGrids grids;
  MaskEncoding encoding;

  std::size_t original_offset() const { return sizeof(MaskRecord) + classes * sizeof(ClassSpread); }
  std::size_t prepared_offset() const {
    return original_offset() + (grids.changed() ? voxels_in(grids.original) : 0);
  }
  std::size_t row_bytes() const { return prepared_offset() + voxels_in(grids.prepared); }
};

static_assert(std::is_trivially_copyable_v<MaskRecord>);

}  // namespace cleanfold
