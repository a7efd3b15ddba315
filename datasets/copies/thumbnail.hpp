#pragma once

#include "datasets/cache/sample_cache.hpp"
#include "datasets/copies/grid.hpp"

namespace cleanfold::datasets::copies {

/// The shape at which these samples are compared: their median length along each axis, but at most 48 for
/// images and 24 for volumes.
Shape thumbnail_shape(const std::vector<Shape>& samples);
std::vector<Shape> shapes_in(const SampleCache& cache);

/// The mean of a sample's channels, resized and min-max scaled to 16 bits.
class Thumbnail {
 public:
  Thumbnail() = default;
  Thumbnail(const SampleCache& cache, std::size_t row, const Shape& shape);

  /// Values from 0 to 1, or all 0 for a constant sample.
  Grid grid() const;
  /// Whether only a few pixels differ from the background. Any two such images look alike.
  bool is_sparse() const;

 private:
  Shape shape_{};
  std::vector<std::uint16_t> levels_;
};

/// Whether each channel of the sample is constant, except for a few pixels.
bool is_blank(const SampleCache& cache, std::size_t row);

}  // namespace cleanfold::datasets::copies
