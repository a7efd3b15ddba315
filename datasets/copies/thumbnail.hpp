#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/copies/grid.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold::datasets::copies {

/// The shape at which these samples are compared: their median length along each axis, but at most 48 for
/// images and 24 for volumes.
Shape thumbnail_shape(const std::vector<Shape>& samples);
std::vector<Shape> shapes_in(const SampleCache& cache);
/// The shapes before preprocessing. The source must be valid.
std::vector<Shape> shapes_in(const SampleSource& source, std::size_t rows);

/// One decoded image or volume, in memory that it does not own.
struct SampleView {
  ElementType type;
  std::vector<std::int64_t> shape;  // as in SampleCache::shape_of()
  std::string_view elements;
};

/// The mean of a sample's channels, resized and min-max scaled to 16 bits.
class Thumbnail {
 public:
  Thumbnail(const SampleView& sample, const Shape& shape);

  /// Values from 0 to 1, or all 0 for a constant sample.
  Grid grid() const;
  /// Whether only a few pixels differ from the background. Any two such images look alike.
  bool is_sparse() const;

 private:
  Shape shape_{};
  std::vector<std::uint16_t> levels_;
};

/// Thumbnails of one shape, by the content hashes of their samples.
class ThumbnailStore {
 public:
  explicit ThumbnailStore(const Shape& shape) : shape_(shape) {}

  /// May be called from several threads.
  void add(const std::string& hash, const SampleView& sample);
  void add(const SampleCache& cache);

  const Shape& shape() const { return shape_; }
  bool contains(const std::string& hash) const { return thumbnails_.contains(hash); }
  /// Null if the sample was not added, or if each of its channels is constant except for a few pixels.
  const Thumbnail* find(const std::string& hash) const;

 private:
  Shape shape_;
  std::mutex mutex_;
  std::unordered_map<std::string, std::optional<Thumbnail>> thumbnails_;
};

}  // namespace cleanfold::datasets::copies
