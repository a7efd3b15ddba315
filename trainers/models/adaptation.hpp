#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

// Changes the shape of pretrained tensors, for an input that differs from the one they were trained on.
namespace cleanfold::trainers {

/// For one channel, sums the filters, so a grey image gives the same response as its RGB version. For more
/// channels, repeats the filters cyclically.
at::Tensor adapt_channels(const at::Tensor& weight, std::int64_t channels);

/// From 2-D filters to 3-D ones. Each slice gets an equal share, so a volume of equal slices gives the
/// response of the image.
at::Tensor inflate(const at::Tensor& weight, std::int64_t depth);

/// Interpolates [1, tokens, width] embeddings of a square or cubic grid of patches, which may follow a few
/// class tokens, to `tokens` for an input of the size `grid`. Empty if the counts fit no such grids.
std::optional<at::Tensor> resample_positions(const at::Tensor& embeddings, std::int64_t tokens,
                                             c10::IntArrayRef grid);

}  // namespace cleanfold::trainers
