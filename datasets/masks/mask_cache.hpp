#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "datasets/masks/encoding.hpp"
#include "tasks/masks/class_map.hpp"

namespace cleanfold::datasets {

using tasks::ignored_class;

/// How preprocessing mapped a case's original grid to its sample. Each member has one entry per spatial axis.
/// 1. The `original` size, in LPS, was resized to `stretched`, as with align_corners=False.
/// 2. Position p of that grid is position p + `offset` of the sample. A crop gives a negative offset.
struct Placement {
  std::vector<std::int64_t> original, stretched, offset;
};

/// The masks of the samples in a SampleCache, row by row, as class numbers.
class MaskCache {
 public:
  /// Throws if the file is not a complete cache of masks.
  explicit MaskCache(const fs::path& file);
  MaskCache(MaskCache&&) noexcept;
  ~MaskCache();

  /// The mask after preprocessing, on the grid of the sample.
  std::span<const std::uint8_t> prepared(std::size_t row) const;
  /// On the original grid, in LPS.
  std::span<const std::uint8_t> original(std::size_t row) const;
  Placement placement(std::size_t row) const;
  /// How many positions of prepared(row) each class has.
  std::vector<std::int64_t> class_counts(std::size_t row) const;
  /// The indices into prepared(row) of up to 64 positions of a class, spread evenly over all its positions.
  std::vector<std::int64_t> positions_of(std::size_t row, int class_number) const;

  /// Encodes `classes`, on the grid of original(row), with the values and geometry of the case's mask file,
  /// including its orientation.
  MaskFile encode(std::size_t row, std::span<const std::uint8_t> classes) const;

 private:
  struct Contents;
  std::unique_ptr<const Contents> contents_;
};

}  // namespace cleanfold::datasets
