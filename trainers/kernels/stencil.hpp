#pragma once

#include "trainers/kernels/kernels.hpp"

namespace cleanfold::trainers::kernels {

/// A window that slides over a batch. Each list has an entry for each spatial axis. With no spatial axes,
/// each sample is one row of a matrix.
struct Geometry {
  Index batch = 1;
  std::vector<Index> grid;  // of the input
  std::vector<Index> kernel, stride, padding;

  std::vector<Index> output_grid() const;
  /// The number of positions in the window.
  Index taps() const;
  Index input_positions() const;
  Index output_positions() const;
};

/// A set of pixels whose windows have the same taps inside the input: the interior, one edge or one corner.
///
/// With regions, the input is never padded, and no product with a padding zero is computed. For a 3x3 window
/// on a 2x2 map, that saves five of nine products.
struct Region {
  struct Tap {
    Index place;   // index in the window, in memory order
    Index source;  // offset in floats from Pixel::source
  };
  std::vector<Tap> taps;
  std::vector<Pixel> pixels;  // ordered by sample, with the same count for each
};

/// Maps each output position (target) to the input positions (sources) that it reads.
std::vector<Region> forward_regions(const Geometry& geometry, Index source_channels, Index target_channels);
/// Maps each input position (target) to the output positions (sources) that read it.
std::vector<Region> backward_regions(const Geometry& geometry, Index source_channels, Index target_channels);

}  // namespace cleanfold::trainers::kernels
