#pragma once

#include <array>

#include "trainers/kernels/stencil.hpp"

namespace cleanfold::trainers::kernels {

/// A 3x3, 1x3x3 or 3x3x3 convolution at stride 1 with a quarter of the multiplications: Winograd's F(4x4,
/// 3x3) (Lavin and Gray, 2016) over the last two axes, and a plain sum over the depth. One non-finite value
/// spreads to its whole 4x4 tile.
class Winograd {
 public:
  /// Whether Winograd is faster than direct convolution. Ignores the batch size, so that a sample's result
  /// does not depend on the batch size.
  static bool suits(const Geometry& geometry, Index in, Index out);

  Winograd(const Engine& engine, const Geometry& geometry);

  /// Fills a Product's panel with these columns. The panel has one row per tap and source channel.
  using Pack = std::function<void(float* panel, Index first_column, Index columns)>;
  /// `mirrored` flips the kernel, as the input gradient requires.
  void convolve(const float* source, Index channels, float* target, Index columns, const Pack& pack,
                bool mirrored) const;
  void add_weight_gradient(const float* x, Index in, const float* dy, Index out, float* d_weights) const;

 private:
  /// The tiles of a block, which are transformed and multiplied together.
  struct Block {
    Index first, count;
    std::span<const Pixel> pixels;  // offsets of the source and target tiles, without padding tiles
  };

  /// Pointers to the `size` x `size` positions around a tile. Null for a position outside the grid.
  template <typename Float>
  std::array<Float*, 36> positions(Float* image, Index channels, Index tile, Index size) const;
  void for_blocks(Index source_channels, Index target_channels, const auto& visit) const;
  void transform_tiles(TileTransform transform, const Block& block, const float* image, Index channels,
                       float* planes) const;
  Index plane_size(Index channels) const;

  Engine engine_;
  Index depth_, height_, width_;
  Index depth_taps_;
  Index stack_;  // tiles along the depth; in 3-D this includes one padding tile at each end
  Index tiles_, block_tiles_;
};

}  // namespace cleanfold::trainers::kernels
