#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "datasets/masks/encoding.hpp"

namespace cleanfold {

/// In a mask, a position that is neither trained on nor scored. Classes are numbered below it.
inline constexpr std::uint8_t ignored_class = 255;

/// How a case's original grid became its sample, with a number for each of the sample's axes but channels.
/// The `original` lengths, in LPS, were stretched to `stretched`, edge to edge. Position p of those is
/// position p + `offset` of the sample, so an offset is negative where the sample was cropped.
struct Placement {
  std::vector<std::int64_t> original, stretched, offset;
};

/// The masks of the samples in a SampleCache, row by row, as class numbers.
class MaskCache {
 public:
  /// Throws if the file is not a whole cache of masks.
  explicit MaskCache(const fs::path& file);
  MaskCache(MaskCache&&) noexcept;
  ~MaskCache();

  /// On the grid of the sample.
  std::span<const std::uint8_t> prepared(std::size_t row) const;
  /// On the original grid, in LPS.
  std::span<const std::uint8_t> original(std::size_t row) const;
  Placement placement(std::size_t row) const;
  /// How many positions of prepared(row) each class has.
  std::vector<std::int64_t> class_counts(std::size_t row) const;
  /// The indices into prepared(row) of up to 64 positions of a class, spread evenly over all that it has.
  std::vector<std::int64_t> positions_of(std::size_t row, int class_number) const;

  /// `classes`, which lie like original(row), with the values, orientation and geometry of the case's mask.
  MaskFile encode(std::size_t row, std::span<const std::uint8_t> classes) const;

 private:
  struct Contents;
  std::unique_ptr<const Contents> contents_;
};

}  // namespace cleanfold
