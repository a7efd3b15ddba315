#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "settings/settings.hpp"

namespace cleanfold::trainers {

/// Whether augment() changes anything.
bool augments(const settings::Settings::Augment& settings);

/// The random parameters that augment one batch. A tensor is undefined if [augment] does not need it.
struct AugmentationDraws {
  at::Tensor flips;        // [3, batch]: whether to flip along x, y and z
  at::Tensor matrices;     // [batch, axes, axes + 1], as affine_grid takes them
  at::Tensor intensities;  // [2, batch]: the contrast change, and the brightness offset
  at::Tensor noise_seeds;  // [batch]
};

/// Draws on the host, for samples of spatial shape `grid`. A sample's draws depend only on its seed.
AugmentationDraws draw_augmentation(const settings::Settings::Augment& settings,
                                    std::span<const std::uint64_t> seeds, c10::IntArrayRef grid);

/// Augments a batch on its device; `draws` must be on that device too. The number of operator calls does not
/// depend on the batch size. `masks`, unless null, get the same flips and warps. Positions from outside the
/// sample repeat the edge in `inputs`, and are marked as ignored in `masks`. The tensors are replaced, never
/// modified in place.
void augment(const settings::Settings::Augment& settings, const AugmentationDraws& draws, at::Tensor& inputs,
             at::Tensor* masks);

}  // namespace cleanfold::trainers
