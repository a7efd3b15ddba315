#include "trainers/kernels/stencil.hpp"

#include <map>
#include <numeric>

namespace cleanfold::trainers::kernels {
namespace {

Index product_of(const std::vector<Index>& lengths) {
  return std::accumulate(lengths.begin(), lengths.end(), Index{1}, std::multiplies());
}

Pixel pixel_at(Index target, Index source) {
  return {static_cast<std::int32_t>(target), static_cast<std::int32_t>(source)};
}

// The regions of one axis. `source_of(target, place)` is out of range if that tap has no source.
std::vector<Region> regions_along(Index sources, Index targets, Index kernel, const auto& source_of) {
  std::map<std::vector<Index>, Region> by_places;
  for (Index target = 0; target < targets; ++target) {
    std::vector<Index> places;
    for (Index place = 0; place < kernel; ++place) {
      if (const Index source = source_of(target, place); source >= 0 && source < sources)
        places.push_back(place);
    }
    const Index first = places.empty() ? 0 : source_of(target, places.front());
    Region& region = by_places[places];
    for (std::size_t i = region.taps.size(); i < places.size(); ++i)
      region.taps.push_back({places[i], source_of(target, places[i]) - first});
    region.pixels.push_back(pixel_at(target, first));
  }
  std::vector<Region> regions;
  for (auto& [places, region] : by_places) regions.push_back(std::move(region));
  return regions;
}

// The Cartesian product of two regions. `inner` is on the axis that varies faster in memory; `sources` and
// `targets` are that axis's lengths.
Region crossed(const Region& outer, const Region& inner, Index sources, Index targets, Index kernel) {
  Region both;
  for (const Region::Tap& a : outer.taps) {
    for (const Region::Tap& b : inner.taps)
      both.taps.push_back({a.place * kernel + b.place, a.source * sources + b.source});
  }
  both.pixels.reserve(outer.pixels.size() * inner.pixels.size());
  for (const Pixel& a : outer.pixels) {
    for (const Pixel& b : inner.pixels)
      both.pixels.push_back(pixel_at(a.target * targets + b.target, a.source * sources + b.source));
  }
  return both;
}

std::vector<Region> regions_of(const Geometry& geometry, const std::vector<Index>& sources,
                               const std::vector<Index>& targets, Index source_channels,
                               Index target_channels, const auto& source_of) {
  std::vector<Region> regions = {{.taps = {{0, 0}}}};
  for (Index sample = 0; sample < geometry.batch; ++sample)
    regions.front().pixels.push_back(pixel_at(sample, sample));
  for (std::size_t axis = 0; axis < sources.size(); ++axis) {
    std::vector<Region> finer;
    const auto along = [&](Index target, Index place) { return source_of(axis, target, place); };
    for (const Region& inner : regions_along(sources[axis], targets[axis], geometry.kernel[axis], along)) {
      for (const Region& outer : regions)
        finer.push_back(crossed(outer, inner, sources[axis], targets[axis], geometry.kernel[axis]));
    }
    regions = std::move(finer);
  }
  for (Region& region : regions) {
    for (Region::Tap& tap : region.taps) tap.source *= source_channels;
    for (Pixel& pixel : region.pixels)
      pixel = pixel_at(pixel.target * target_channels, pixel.source * source_channels);
  }
  return regions;
}

}  // namespace

std::vector<Index> Geometry::output_grid() const {
  std::vector<Index> lengths;
  for (std::size_t axis = 0; axis < grid.size(); ++axis)
    lengths.push_back((grid[axis] + 2 * padding[axis] - kernel[axis]) / stride[axis] + 1);
  return lengths;
}

Index Geometry::taps() const {
  return product_of(kernel);
}

Index Geometry::input_positions() const {
  return batch * product_of(grid);
}

Index Geometry::output_positions() const {
  return batch * product_of(output_grid());
}

std::vector<Region> forward_regions(const Geometry& geometry, Index source_channels, Index target_channels) {
  return regions_of(geometry, geometry.grid, geometry.output_grid(), source_channels, target_channels,
                    [&](std::size_t axis, Index output, Index place) {
                      return output * geometry.stride[axis] + place - geometry.padding[axis];
                    });
}

std::vector<Region> backward_regions(const Geometry& geometry, Index source_channels, Index target_channels) {
  return regions_of(geometry, geometry.output_grid(), geometry.grid, source_channels, target_channels,
                    [&](std::size_t axis, Index input, Index place) {
                      const Index start = input + geometry.padding[axis] - place;
                      return start % geometry.stride[axis] == 0 ? start / geometry.stride[axis] : -1;
                    });
}

}  // namespace cleanfold::trainers::kernels
