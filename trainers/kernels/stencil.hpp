#pragma once

#include "trainers/kernels/kernels.hpp"

namespace cleanfold::kernels {

/// A window that slides over a batch: the same along each axis of the grid. With no axes it is one row of a
/// matrix for each sample.
struct Geometry {
  Index batch = 1;
  std::vector<Index> grid;  // of the input
  Index kernel = 1;
  Index stride = 1;
  Index padding = 0;

  std::vector<Index> output_grid() const;
  /// The places in the window.
  Index taps() const;
  Index input_positions() const;
  Index output_positions() const;
};

/// Pixels whose windows have the same places inside the grid: the interior, one edge, one corner.
///
/// So nothing is padded and no product with a padding zero is computed. On a 2x2 map that is five of a 3x3
/// window's nine.
struct Region {
  struct Tap {
    Index place;   // in the window, counted in memory's order
    Index source;  // in floats after a Pixel's source
  };
  std::vector<Tap> taps;
  std::vector<Pixel> pixels;  // sample by sample, as many for each
};

/// Which positions of the input each position of the output reads.
std::vector<Region> forward_regions(const Geometry& geometry, Index source_channels, Index target_channels);
/// Which positions of the output, the source here, reach each position of the input.
std::vector<Region> backward_regions(const Geometry& geometry, Index source_channels, Index target_channels);

}  // namespace cleanfold::kernels
