#pragma once

#include <array>

#include "trainers/kernels/stencil.hpp"

namespace cleanfold::kernels {

/// A 3x3 or 3x3x3 convolution at stride 1 with a quarter of the products: Winograd's F(4x4, 3x3) (Lavin and
/// Gray, 2016) over the last two axes, and a plain sum over the depth. A value that is not finite spoils its
/// whole tile of 4x4.
class Winograd {
 public:
  /// Whether it is faster than the direct sum. The batch has no say, so that it changes no sample's result.
  static bool suits(const Geometry& geometry, Index in, Index out);

  Winograd(const Engine& engine, const Geometry& geometry);

  /// Fills a Product's panel with these columns, and a row for each place and each channel of the source.
  using Pack = std::function<void(float* panel, Index first_column, Index columns)>;
  /// `mirrored` reads the places backwards, as the input's gradient does.
  void convolve(const float* source, Index channels, float* target, Index columns, const Pack& pack,
                bool mirrored) const;
  void add_weight_gradient(const float* x, Index in, const float* dy, Index out, float* d_weights) const;

 private:
  /// The tiles of a block, which are transformed and multiplied together.
  struct Block {
    Index first, count;
    std::span<const Pixel> pixels;  // from the source's tiles to the target's, without those of the padding
  };

  /// Where the `size` by `size` positions around a tile are. Null outside the grid.
  template <typename Float>
  std::array<Float*, 36> positions(Float* image, Index channels, Index tile, Index size) const;
  void for_blocks(Index source_channels, Index target_channels, const auto& visit) const;
  void transform_tiles(TileTransform transform, const Block& block, const float* image, Index channels,
                       float* planes) const;
  Index plane_size(Index channels) const;

  Engine engine_;
  Index depth_, height_, width_;
  Index depth_taps_;
  Index
      stack_;  // the tiles above each other along the depth, with one of padding at each end if there is one
  Index tiles_, block_tiles_;
};

}  // namespace cleanfold::kernels
