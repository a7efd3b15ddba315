#include "trainers/kernels/winograd.hpp"

#include <algorithm>

#include "trainers/kernels/scratch.hpp"

namespace cleanfold::trainers::kernels {
namespace {

// A transformed tile has 6x6 points. A plane holds one point of all tiles, and takes one matrix product.
constexpr Index points = 36;
// Per block. With fewer tiles the weights are read more often; more tiles do not fit in the cache.
constexpr Index tiles_per_thread = 48;

// Rounds up to an odd number of cache lines, or the planes would compete for the same cache sets.
Index spaced(Index floats) {
  return (divide_up(floats, 16) | 1) * 16;
}

template <std::size_t Count = points>
std::array<float*, Count> strided(float* first, Index stride) {
  std::array<float*, Count> all{};
  for (Index i = 0; float*& one : all) one = first + stride * i++;
  return all;
}

}  // namespace

// With few channels, the tile transforms cost more than Winograd saves. On small maps, the weight transform
// does. The transformed weights take four times the memory, here at most 38 MB.
bool Winograd::suits(const Geometry& geometry, Index in, Index out) {
  const std::vector<Index>& grid = geometry.grid;
  const Index weights = in * out * geometry.taps();
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const Index kernel = geometry.kernel[axis];
    const bool is_flat = kernel == 1 && axis + 2 < grid.size();
    if ((kernel != 3 && !is_flat) || geometry.stride[axis] != 1 || geometry.padding[axis] != kernel / 2)
      return false;
  }
  return grid.size() >= 2 && std::min(grid.back(), grid[grid.size() - 2]) >= 7 && std::min(in, out) >= 8 &&
         weights >= 4096 && weights <= Index{512} * 512 * 9;
}

Winograd::Winograd(const Engine& engine, const Geometry& geometry)
    : engine_(engine),
      depth_(geometry.grid.size() == 3 ? geometry.grid.front() : 1),
      height_(geometry.grid[geometry.grid.size() - 2]),
      width_(geometry.grid.back()),
      depth_taps_(geometry.taps() / 9),
      stack_(depth_ + depth_taps_ - 1),
      tiles_(geometry.batch * divide_up(height_, 4) * divide_up(width_, 4) * stack_) {
  const Index blocks = std::max<Index>(tiles_ / (tiles_per_thread * engine.threads), 1);
  block_tiles_ = divide_up(tiles_ / stack_, blocks) * stack_;
}

template <typename Float>
std::array<Float*, 36> Winograd::positions(Float* image, Index channels, Index tile, Index size) const {
  std::array<Float*, points> found{};
  const Index z = tile % stack_ - depth_taps_ / 2;
  if (z < 0 || z >= depth_) return found;
  const Index across = divide_up(width_, 4);
  const Index down = divide_up(height_, 4);
  const Index left = tile / stack_ % across * 4 - (size - 4) / 2;
  const Index top = tile / stack_ / across % down * 4 - (size - 4) / 2;
  const Index slice = tile / stack_ / across / down * depth_ + z;
  for (Index y = std::max<Index>(top, 0); y < std::min(top + size, height_); ++y) {
    for (Index x = std::max<Index>(left, 0); x < std::min(left + size, width_); ++x)
      found[(y - top) * size + x - left] = image + ((slice * height_ + y) * width_ + x) * channels;
  }
  return found;
}

// The tiles of a depth stack are adjacent in a plane, so the sum over the depth is one longer dot product.
void Winograd::for_blocks(Index source_channels, Index target_channels, const auto& visit) const {
  std::vector<Pixel> pixels;
  for (Index tile = 0; tile < block_tiles_; ++tile) {
    if (tile % stack_ >= depth_) continue;
    pixels.push_back({static_cast<std::int32_t>((tile + depth_taps_ / 2) * target_channels),
                      static_cast<std::int32_t>(tile * source_channels)});
  }
  for (Index first = 0; first < tiles_; first += block_tiles_) {
    const Index count = std::min(block_tiles_, tiles_ - first);
    visit(Block{first, count, std::span(pixels).first(count / stack_ * depth_)});
  }
}

Index Winograd::plane_size(Index channels) const {
  return spaced(block_tiles_ * channels);
}

void Winograd::transform_tiles(TileTransform transform, const Block& block, const float* image,
                               Index channels, float* planes) const {
  const Index size = transform == TileTransform::input ? 6 : 4;
  engine_.share(block.count, [&](Index begin, Index end) {
    for (Index tile = begin; tile < end; ++tile) {
      engine_.kernels->transform(transform, channels,
                                 positions(image, channels, block.first + tile, size).data(),
                                 strided(planes + tile * channels, plane_size(channels)).data());
    }
  });
}

void Winograd::convolve(const float* source, Index channels, float* target, Index columns, const Pack& pack,
                        bool mirrored) const {
  const Kernels& kernels = *engine_.kernels;
  const Index width = kernels.panel_width();
  const Index rows = depth_taps_ * channels;
  const Index panels = divide_up(columns, width);
  const Index weight_plane = spaced(rows * panels * width);
  float* const weights = scratch(points * (weight_plane + plane_size(channels) + plane_size(columns)));
  float* const inputs = weights + points * weight_plane;
  float* const outputs = inputs + points * plane_size(channels);

  engine_.share(panels, [&](Index begin, Index end) {
    std::vector<float> plain(9 * rows * width);
    for (Index column = begin * width; column < end * width; column += width) {
      const Index count = std::min(width, columns - column);
      const Index place = channels * divide_up(count, kernels.lanes()) * kernels.lanes();
      pack(plain.data(), column, count);
      for (Index z = 0; z < depth_taps_; ++z) {
        const auto places = mirrored ? strided<9>(&plain[(9 * (depth_taps_ - z) - 1) * place], -place)
                                     : strided<9>(&plain[9 * z * place], place);
        kernels.transform(TileTransform::weights, place, places.data(),
                          strided(weights + column * rows + z * place, weight_plane).data());
      }
    }
  });
  const Segment row{0, 0, static_cast<std::int32_t>(rows)};
  for_blocks(channels, columns, [&](const Block& block) {
    transform_tiles(TileTransform::input, block, source, channels, inputs);
    engine_.share(points * panels, [&](Index begin, Index end) {
      for (Index task = begin; task < end; ++task) {
        const Index point = task / panels;
        const Index column = task % panels * width;
        kernels.multiply(Product{block.pixels, std::span(&row, 1), inputs + point * plane_size(channels),
                                 weights + point * weight_plane + column * rows,
                                 std::min(width, columns - column),
                                 outputs + point * plane_size(columns) + column});
      }
    });
    engine_.share(block.count, [&](Index begin, Index end) {
      for (Index tile = begin; tile < end; ++tile) {
        kernels.transform(TileTransform::output, columns,
                          strided(outputs + tile * columns, plane_size(columns)).data(),
                          positions(target, columns, block.first + tile, 4).data());
      }
    });
  });
}

void Winograd::add_weight_gradient(const float* x, Index in, const float* dy, Index out,
                                   float* d_weights) const {
  const Kernels& kernels = *engine_.kernels;
  const Index length = depth_taps_ * in;
  const Index weight_plane = spaced(out * length);
  float* const sums = scratch(points * (weight_plane + plane_size(in) + plane_size(out)));
  float* const inputs = sums + points * weight_plane;
  float* const gradients = inputs + points * plane_size(in);

  const Segment row{0, 0, static_cast<std::int32_t>(length)};
  for_blocks(in, out, [&](const Block& block) {
    transform_tiles(TileTransform::input, block, x, in, inputs);
    transform_tiles(TileTransform::output_gradient, block, dy, out, gradients);
    const Index count = std::ssize(block.pixels);
    const Index pieces = divide_up(count, OuterProduct::most_pixels);
    engine_.share(points, [&](Index begin, Index end) {
      for (Index point = begin; point < end; ++point) {
        float* const sum = sums + point * weight_plane;
        if (block.first == 0) std::fill_n(sum, weight_plane, 0.0F);
        for (Index first = 0; first < out; first += OuterProduct::most_rows) {
          for (Index piece = 0; piece < pieces; ++piece) {
            const auto pixels =
                block.pixels.first(count * (piece + 1) / pieces).subspan(count * piece / pieces);
            kernels.multiply(OuterProduct{pixels, std::span(&row, 1), inputs + point * plane_size(in),
                                          gradients + point * plane_size(out) + first,
                                          std::min(OuterProduct::most_rows, out - first),
                                          sum + first * length, length});
          }
        }
      }
    });
  });
  engine_.share(out * depth_taps_, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      kernels.transform(TileTransform::weight_gradient, in, strided(sums + i * in, weight_plane).data(),
                        strided<9>(d_weights + 9 * i * in, in).data());
    }
  });
}

}  // namespace cleanfold::trainers::kernels
