#pragma once

#include <optional>

#include "trainers/kernels/stencil.hpp"
#include "trainers/kernels/winograd.hpp"

namespace cleanfold::trainers::kernels {

/// A convolution for one input shape, with any number of spatial axes; with none, a linear layer. Weights are
/// [out, kernel axes..., in], which is PyTorch's channels-last layout. Every tensor must have fewer than 2^31
/// floats.
class Convolution {
 public:
  Convolution(const Engine& engine, Geometry geometry, Index in, Index out);

  const std::vector<Index>& output_grid() const { return output_grid_; }
  /// `bias` may be null.
  void forward(const float* x, const float* weights, const float* bias, bool relu, float* y) const;
  void input_gradient(const float* dy, const float* weights, float* dx);
  void add_weight_gradient(const float* x, const float* dy, float* d_weights) const;

 private:
  /// A range of one region's pixels: the unit of work for a thread, small enough for the CPU cache.
  struct Piece {
    std::size_t region;
    std::span<const Pixel> pixels;
  };
  /// A range of source channels whose packed weights (a panel) fit in the L2 cache.
  struct Block {
    Index first, count;
    std::vector<std::vector<Segment>> segments;  // for each region
  };
  struct Sweep {
    std::vector<Region> regions;
    std::vector<Piece> pieces;
    std::vector<Block> blocks;
  };

  Sweep plan(std::vector<Region> regions, Index source_channels) const;
  /// `pack(panel, block, first_column, columns)` fills a panel.
  void run(const Sweep& sweep, Index columns, Product product, const auto& pack) const;
  void add_weight_rows(std::span<const Piece> pieces, Index first, Index end, OuterProduct product) const;

  Engine engine_;
  Geometry geometry_;
  std::vector<Index> output_grid_;
  Index in_, out_, taps_;
  Sweep forward_;
  std::optional<Sweep> backward_;                      // built on demand: a first layer never needs it
  std::vector<std::vector<Segment>> weight_segments_;  // for each forward region, over all channels
  std::optional<Winograd> winograd_;
};

}  // namespace cleanfold::trainers::kernels
