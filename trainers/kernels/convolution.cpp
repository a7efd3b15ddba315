#include "trainers/kernels/convolution.hpp"

#include <algorithm>

#include "trainers/kernels/scratch.hpp"

namespace cleanfold::trainers::kernels {
namespace {

// In floats. Half of the smallest L2 cache that matters, 512 KiB.
constexpr Index cache_budget = Index{1} << 16;
// Both constants are multiples of 6 and 8, the two heights of a register tile.
constexpr Index piece_pixels = 96;
constexpr Index row_group = 24;

// Taps that are adjacent in both the source and the weights merge into one segment. So one row of a 7x7
// kernel over three channels is one loop instead of seven.
std::vector<Segment> segments_of(const Region& region, Index first_channel, Index channels) {
  std::vector<Segment> segments;
  for (const Region::Tap& tap : region.taps) {
    const Segment next{static_cast<std::int32_t>(tap.source + first_channel),
                       static_cast<std::int32_t>(tap.place * channels), static_cast<std::int32_t>(channels)};
    Segment* last = segments.empty() ? nullptr : &segments.back();
    if (last != nullptr && last->source + last->length == next.source &&
        last->weight + last->length == next.weight) {
      last->length += next.length;
    } else {
      segments.push_back(next);
    }
  }
  return segments;
}

}  // namespace

Convolution::Convolution(const Engine& engine, Geometry geometry, Index in, Index out)
    : engine_(engine),
      geometry_(std::move(geometry)),
      output_grid_(geometry_.output_grid()),
      in_(in),
      out_(out),
      taps_(geometry_.taps()),
      forward_(plan(forward_regions(geometry_, in, out), in)) {
  for (const Region& region : forward_.regions) weight_segments_.push_back(segments_of(region, 0, in));
  if (Winograd::suits(geometry_, in, out)) winograd_.emplace(engine_, geometry_);
}

Convolution::Sweep Convolution::plan(std::vector<Region> regions, Index source_channels) const {
  Sweep sweep{std::move(regions)};
  for (std::size_t region = 0; region < sweep.regions.size(); ++region) {
    for (std::span<const Pixel> rest = sweep.regions[region].pixels; !rest.empty();) {
      const std::size_t count = std::ssize(rest) <= OuterProduct::most_pixels ? rest.size() : piece_pixels;
      sweep.pieces.push_back({region, rest.first(count)});
      rest = rest.subspan(count);
    }
  }
  // Sorting improves memory locality, and gives each thread a similar share of each region.
  std::ranges::stable_sort(sweep.pieces, {}, [](const Piece& piece) { return piece.pixels.front().target; });

  const Index lanes = engine_.kernels->lanes();
  const Index blocks = divide_up(source_channels * taps_ * engine_.kernels->panel_width(), cache_budget);
  const Index size = divide_up(divide_up(source_channels, blocks), lanes) * lanes;
  for (Index first = 0; first < source_channels; first += size) {
    Block block{first, std::min(size, source_channels - first)};
    for (const Region& region : sweep.regions)
      block.segments.push_back(segments_of(region, first, block.count));
    sweep.blocks.push_back(std::move(block));
  }
  return sweep;
}

// A band is a group of panels that fit in the cache together. Each piece of the source is read once per band.
void Convolution::run(const Sweep& sweep, Index columns, Product product, const auto& pack) const {
  const Index width = engine_.kernels->panel_width();
  const Index depth = sweep.blocks.front().count * taps_;
  const Index band = std::clamp<Index>(cache_budget / (depth * width), 1, divide_up(columns, width)) * width;
  const Index pieces = std::ssize(sweep.pieces);
  const auto run_band = [&](Index first, Index end, std::span<const Piece> some) {
    float* const panels = scratch(depth * band);
    Product part = product;
    for (const Block& block : sweep.blocks) {
      for (Index column = first; column < end; column += width)
        pack(panels + (column - first) * depth, block, column, std::min(width, end - column));
      part.accumulate = block.first > 0;
      part.relu = product.relu && &block == &sweep.blocks.back();
      for (const Piece& piece : some) {
        part.pixels = piece.pixels;
        part.segments = block.segments[piece.region];
        for (Index column = first; column < end; column += width) {
          part.panel = panels + (column - first) * depth;
          part.columns = std::min(width, end - column);
          part.target = product.target + column;
          if (product.bias != nullptr) part.bias = product.bias + column;
          engine_.kernels->multiply(part);
        }
      }
    }
  };
  engine_.share(divide_up(columns, band) * pieces, [&](Index begin, Index end) {
    for (Index task = begin; task < end;) {
      const Index first = task / pieces * band;
      const Index count = std::min(end - task, pieces - task % pieces);
      run_band(first, std::min(first + band, columns), std::span(sweep.pieces).subspan(task % pieces, count));
      task += count;
    }
  });
}

void Convolution::forward(const float* x, const float* weights, const float* bias, bool relu,
                          float* y) const {
  const Kernels& kernels = *engine_.kernels;
  const auto pack = [&](float* panel, const Block& block, Index column, Index columns) {
    const Index padded = divide_up(columns, kernels.lanes()) * kernels.lanes();
    const Index together = block.count == in_ ? taps_ : 1;
    for (Index tap = 0; tap < taps_; tap += together) {
      kernels.pack_transposed(panel + tap * block.count * padded, together * block.count, columns,
                              weights + (column * taps_ + tap) * in_ + block.first, taps_ * in_);
    }
  };
  if (winograd_ && bias == nullptr && !relu) {
    const auto pack_all = [&](float* panel, auto... columns) { pack(panel, {0, in_}, columns...); };
    winograd_->convolve(x, in_, y, out_, pack_all, /*mirrored=*/false);
  } else {
    run(forward_, out_, {.source = x, .target = y, .bias = bias, .relu = relu}, pack);
  }
}

void Convolution::input_gradient(const float* dy, const float* weights, float* dx) {
  const Kernels& kernels = *engine_.kernels;
  const auto pack = [&](float* panel, const Block& block, Index column, Index columns) {
    const Index padded = divide_up(columns, kernels.lanes()) * kernels.lanes();
    for (Index tap = 0; tap < taps_; ++tap) {
      kernels.pack(panel + tap * block.count * padded, block.count, columns,
                   weights + (block.first * taps_ + tap) * in_ + column, taps_ * in_);
    }
  };
  if (winograd_) {
    const auto pack_all = [&](float* panel, auto... columns) { pack(panel, {0, out_}, columns...); };
    winograd_->convolve(dy, out_, dx, in_, pack_all, /*mirrored=*/true);
    return;
  }
  if (!backward_) backward_ = plan(backward_regions(geometry_, out_, in_), out_);
  run(*backward_, in_, {.source = dy, .target = dx}, pack);
}

void Convolution::add_weight_rows(std::span<const Piece> pieces, Index first, Index end,
                                  OuterProduct product) const {
  const auto add = [&](const Piece& piece, Index row) {
    OuterProduct part = product;
    part.pixels = piece.pixels;
    part.segments = weight_segments_[piece.region];
    part.rows = std::min(OuterProduct::most_rows, end - row);
    part.gradient += row;
    part.weights += row * product.row_stride;
    engine_.kernels->multiply(part);
  };
  // Cache blocking: a band of weight rows stays in the cache while all pieces are added to it.
  const Index band =
      divide_up(cache_budget / product.row_stride + 1, OuterProduct::most_rows) * OuterProduct::most_rows;
  for (Index top = first; top < end; top += band) {
    for (const Piece& piece : pieces) {
      for (Index row = top; row < std::min(top + band, end); row += OuterProduct::most_rows) add(piece, row);
    }
  }
}

void Convolution::add_weight_gradient(const float* x, const float* dy, float* d_weights) const {
  if (winograd_) {
    winograd_->add_weight_gradient(x, in_, dy, out_, d_weights);
    return;
  }
  const OuterProduct product{.source = x, .gradient = dy, .weights = d_weights, .row_stride = taps_ * in_};
  const std::span pieces(forward_.pieces);
  const Index shares = std::min(engine_.threads, std::ssize(pieces));
  const Index size = out_ * product.row_stride;
  if (shares == 1 || size > 4 * cache_budget) {
    engine_.share(divide_up(out_, row_group), [&](Index begin, Index end) {
      add_weight_rows(pieces, begin * row_group, std::min(end * row_group, out_), product);
    });
    return;
  }
  // A small weight matrix has too few rows to split among threads, so each thread sums over its own pixels.
  std::vector<float> sums(shares * size);
  engine_.share(shares, [&](Index begin, Index end) {
    for (Index share = begin; share < end; ++share) {
      const Index first = std::ssize(pieces) * share / shares;
      OuterProduct part = product;
      part.weights = &sums[share * size];
      add_weight_rows(pieces.subspan(first, std::ssize(pieces) * (share + 1) / shares - first), 0, out_,
                      part);
    }
  });
  engine_.kernels->add_rows({shares, size}, sums.data(), d_weights);
}

}  // namespace cleanfold::trainers::kernels
