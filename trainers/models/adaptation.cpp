#include "trainers/models/adaptation.hpp"

#include <ATen/ATen.h>

#include <cmath>

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t most_class_tokens = 8;
constexpr std::int64_t largest_patch = 64;

// The grid of `count` square patches that covers an input.
std::optional<std::vector<std::int64_t>> patch_grid(c10::IntArrayRef input, std::int64_t count) {
  for (std::int64_t patch = 1; patch <= largest_patch; ++patch) {
    std::vector<std::int64_t> grid;
    for (const std::int64_t length : input) grid.push_back(length / patch);
    if (c10::multiply_integers(grid) == count && count > 0) return grid;
  }
  return std::nullopt;
}

}  // namespace

at::Tensor adapt_channels(const at::Tensor& weight, std::int64_t channels) {
  if (channels == 1) return weight.sum(1, /*keepdim=*/true);
  const at::Tensor turns = at::arange(channels, at::kLong).remainder(weight.size(1));
  return weight.index_select(1, turns) *
         (static_cast<double>(weight.size(1)) / static_cast<double>(channels));
}

at::Tensor inflate(const at::Tensor& weight, std::int64_t depth) {
  return weight.unsqueeze(2).repeat({1, 1, depth, 1, 1}) / static_cast<double>(depth);
}

std::optional<at::Tensor> resample_positions(const at::Tensor& embeddings, std::int64_t tokens,
                                             c10::IntArrayRef grid) {
  if (grid.size() != 2 && grid.size() != 3) return std::nullopt;
  for (std::int64_t extra = 0; extra <= most_class_tokens && extra < embeddings.size(1); ++extra) {
    const std::int64_t patches = embeddings.size(1) - extra;
    std::vector<std::int64_t> shape(grid.size(),
                                    std::lround(std::pow(patches, 1.0 / static_cast<double>(grid.size()))));
    const auto wanted = patch_grid(grid, tokens - extra);
    if (c10::multiply_integers(shape) != patches || !wanted) continue;
    const at::Tensor map = embeddings.slice(1, extra).transpose(1, 2).unflatten(2, shape);
    const at::Tensor resampled = grid.size() == 2
                                     ? at::_upsample_bicubic2d_aa(map, *wanted, /*align_corners=*/false)
                                     : at::upsample_trilinear3d(map, *wanted, /*align_corners=*/false);
    return at::cat({embeddings.slice(1, 0, extra), resampled.flatten(2).transpose(1, 2)}, 1);
  }
  return std::nullopt;
}

}  // namespace cleanfold::trainers
