#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace cleanfold::datasets {

enum class ElementType { uint8, int16, uint16, float32 };

std::size_t element_bytes(ElementType type);

/// Converts `count` elements, which lie `stride` elements apart.
void to_floats(ElementType type, const char* elements, std::size_t count, std::size_t stride, float* out);

std::size_t elements_in(std::span<const std::int64_t> shape);

/// The type and shape of the rows of a cache.
struct SampleLayout {
  ElementType type = ElementType::float32;
  /// Of one sample: [features], or channels first. For segmentation an axis is 0 if its length varies.
  std::vector<std::int64_t> shape;
  /// The value of white: 255 for 8-bit images, 65535 for 16-bit ones, 1 for anything else.
  double full_scale = 1;

  bool varies() const { return elements() == 0; }
  /// 0 if the shape varies.
  std::size_t elements() const { return elements_in(shape); }
  std::size_t bytes() const { return elements() * element_bytes(type); }
  bool operator==(const SampleLayout&) const = default;
};

/// Decoded samples in their files' units, memory-mapped from an immutable file that is named by a hash of its
/// inputs. Every value is finite, except that an empty cell of a table is NaN.
class SampleCache {
 public:
  /// Throws if the file is not a complete cache.
  explicit SampleCache(const fs::path& file);

  std::size_t rows() const { return rows_; }
  const SampleLayout& layout() const { return layout_; }
  /// layout().shape, with this sample's lengths where they vary.
  std::vector<std::int64_t> shape_of(std::size_t index) const;
  /// The elements of one sample, aligned for their type.
  std::string_view row(std::size_t index) const;
  /// row(index) converted to float. `out` needs room for all elements of shape_of(index).
  void read_row(std::size_t index, float* out) const;
  /// The hash of row(index), as recorded when the file was written.
  std::string_view content_hash(std::size_t index) const;

 private:
  /// The offset and shape of a row, in a cache whose shapes vary. Throws if the row exceeds the file.
  std::span<const std::int64_t> entry(std::size_t index) const;

  MappedFile file_;
  SampleLayout layout_;
  std::size_t rows_ = 0;
  std::size_t entries_offset_ = 0;
  std::size_t data_offset_ = 0;
};

}  // namespace cleanfold::datasets
