#include "datasets/copies/thumbnail.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

namespace cleanfold::datasets::copies {
namespace {

constexpr float white = 65535;

Shape spatial_shape(const std::vector<std::int64_t>& shape) {
  return {shape.size() == 4 ? static_cast<int>(shape[1]) : 1, static_cast<int>(shape[shape.size() - 2]),
          static_cast<int>(shape.back())};
}

std::int64_t channels_of(const std::vector<std::int64_t>& shape) {
  return shape.size() == 2 ? 1 : shape[0];
}

// Resizes slice by slice to save memory: all cores do this at once, and a scan can be very large.
Grid shrink(const SampleView& sample, const Shape& shape) {
  const auto& [type, full, elements] = sample;
  const auto [depth, height, width] = spatial_shape(full);
  const std::size_t line_bytes = width * element_bytes(type);
  const auto channels = static_cast<float>(channels_of(full));
  std::vector<float> line(width);
  Grid slices{{depth, shape[1], shape[2]}};
  for (int z = 0; z < depth; ++z) {
    Grid slice{{1, height, width}, std::vector<float>(static_cast<std::size_t>(height) * width)};
    for (std::int64_t channel = 0; channel < channels_of(full); ++channel) {
      for (std::int64_t y = 0; y < height; ++y) {
        to_floats(type, &elements[((channel * depth + z) * height + y) * line_bytes], width, 1, line.data());
        for (int x = 0; x < width; ++x) slice.values[y * width + x] += line[x] / channels;
      }
    }
    const Grid small = resize(std::move(slice), {1, shape[1], shape[2]});
    slices.values.insert(slices.values.end(), small.values.begin(), small.values.end());
  }
  return resize(std::move(slices), shape);
}

bool is_blank(const SampleView& sample) {
  const std::string_view elements = sample.elements;
  const std::size_t step = element_bytes(sample.type);
  const std::size_t channel_bytes = elements.size() / channels_of(sample.shape);
  const std::size_t most = std::min<std::size_t>(channel_bytes / step / 16, 32);
  for (std::size_t start = 0; start < elements.size(); start += channel_bytes) {
    std::size_t edges = 0;
    for (std::size_t at = start + step; at < start + channel_bytes; at += step) {
      if (elements.substr(at - step, step) != elements.substr(at, step)) ++edges;
      if (edges > most) return false;
    }
  }
  return true;
}

}  // namespace

Shape thumbnail_shape(const std::vector<Shape>& samples) {
  Shape shape{};
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<int> lengths;
    for (const Shape& sample : samples) lengths.push_back(sample[axis]);
    std::ranges::sort(lengths);
    shape[axis] = lengths[lengths.size() / 2];
  }
  const int longest = std::ranges::min(shape) > 4 ? 24 : 48;
  for (int& length : shape) length = std::min(length, longest);
  return shape;
}

std::vector<Shape> shapes_in(const SampleCache& cache) {
  std::vector<Shape> shapes;
  for (std::size_t row = 0; row < cache.rows(); ++row) shapes.push_back(spatial_shape(cache.shape_of(row)));
  return shapes;
}

std::vector<Shape> shapes_in(const SampleSource& source, std::size_t rows) {
  std::vector<Shape> shapes(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    std::ranges::transform(source.stored_size(row), shapes[row].begin(),
                           [](std::size_t length) { return static_cast<int>(length); });
  }
  return shapes;
}

Thumbnail::Thumbnail(const SampleView& sample, const Shape& shape) : shape_(shape) {
  const Grid grid = shrink(sample, shape);
  const auto [lowest, highest] = std::ranges::minmax(grid.values);
  const double range = static_cast<double>(highest) - lowest;
  levels_.resize(grid.values.size());
  if (range == 0 || !std::isfinite(range)) return;
  const double scale = white / range;
  for (std::size_t i = 0; i < levels_.size(); ++i)
    levels_[i] = static_cast<std::uint16_t>((static_cast<double>(grid.values[i]) - lowest) * scale);
}

Grid Thumbnail::grid() const {
  Grid grid{shape_, {levels_.begin(), levels_.end()}};
  for (float& value : grid.values) value /= white;
  return grid;
}

bool Thumbnail::is_sparse() const {
  std::vector<std::uint16_t> sorted = levels_;
  std::ranges::nth_element(sorted, sorted.begin() + std::ssize(sorted) / 2);
  const float background = sorted[sorted.size() / 2];
  const auto stands_out = [&](float level) { return std::abs(level - background) > white / 20; };
  const auto speck = std::min<std::ptrdiff_t>(std::ssize(levels_) / 50, 45);
  return std::ranges::count_if(levels_, stands_out) <= speck;
}

void ThumbnailStore::add(const std::string& hash, const SampleView& sample) {
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = thumbnails_.try_emplace(hash);
  std::optional<Thumbnail>& thumbnail = entry->second;  // unlike the iterator, this survives a rehash
  lock.unlock();
  if (is_new && !is_blank(sample)) thumbnail.emplace(sample, shape_);
}

void ThumbnailStore::add(const SampleCache& cache) {
  parallel_for(cache.rows(), [&](std::size_t row) {
    add(std::string(cache.content_hash(row)), {cache.layout().type, cache.shape_of(row), cache.row(row)});
  });
}

const Thumbnail* ThumbnailStore::find(const std::string& hash) const {
  const auto entry = thumbnails_.find(hash);
  if (entry == thumbnails_.end()) return nullptr;
  const std::optional<Thumbnail>& thumbnail = entry->second;
  return thumbnail ? &*thumbnail : nullptr;
}

}  // namespace cleanfold::datasets::copies
