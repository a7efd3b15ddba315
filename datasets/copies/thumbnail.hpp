#pragma once

#include "datasets/cache/sample_cache.hpp"
#include "datasets/copies/grid.hpp"

namespace cleanfold::copies {

/// The shape in which these samples are compared: their median, with at most 48 pixels or 24 voxels
/// along an axis.
Shape thumbnail_shape(const std::vector<Shape>& samples);
std::vector<Shape> shapes_in(const SampleCache& cache);

/// The mean of a sample's channels, resized and stretched over 16 bits.
class Thumbnail {
 public:
  Thumbnail() = default;
  Thumbnail(const SampleCache& cache, std::size_t row, const Shape& shape);

  /// From 0 to 1, or all 0 for a sample of one value.
  Grid grid() const;
  /// Whether only a speck stands out from the background. Any two specks look alike.
  bool is_sparse() const;

 private:
  Shape shape_{};
  std::vector<std::uint16_t> levels_;
};

/// Whether each channel of the sample has a single value, but for a few pixels.
bool is_blank(const SampleCache& cache, std::size_t row);

}  // namespace cleanfold::copies
