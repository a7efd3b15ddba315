#pragma once

#include <type_traits>

#include "datasets/masks/encoding.hpp"

namespace cleanfold::datasets {

/// A Placement along z, y and x, with the size of the sample.
struct MaskGrids {
  std::uint64_t axes = 3;
  Extent original{}, stretched{}, prepared{};
  std::array<std::int64_t, 3> offset{};

  bool changed() const { return stretched != original || prepared != original; }
};

/// The number of positions of one class in a sample, and up to 64 of them.
struct ClassLocations {
  std::uint32_t count = 0;
  std::array<std::uint32_t, 64> positions{};
};

/// A cache of masks is a SampleCache of bytes. Each row holds:
/// 1. this record;
/// 2. a ClassLocations for each class;
/// 3. the class map on the original grid;
/// 4. the class map on the sample's grid, if that grid differs.
struct MaskRecord {
  std::array<char, 8> magic{'c', 'f', '-', 'm', 'a', 's', 'k', '1'};
  std::uint64_t classes = 0;
  MaskGrids grids;
  MaskEncoding encoding;

  std::size_t original_offset() const { return sizeof(MaskRecord) + classes * sizeof(ClassLocations); }
  std::size_t prepared_offset() const {
    return original_offset() + (grids.changed() ? voxels_in(grids.original) : 0);
  }
  std::size_t row_bytes() const { return prepared_offset() + voxels_in(grids.prepared); }
};

static_assert(std::is_trivially_copyable_v<MaskRecord>);

}  // namespace cleanfold::datasets
