#pragma once

#include "trainers/feed/draws.hpp"

namespace cleanfold::trainers {

/// From the last axis to the first.
inline constexpr std::array axis_names = {"x", "y", "z"};

/// Whether augment() changes anything.
bool augments(const settings::Settings::Augment& settings);

/// The random parameters that augment one batch. A tensor is undefined if [augment] does not need it.
struct AugmentationDraws {
  at::Tensor flips;                    // [3, batch]: whether to flip along x, y and z
  at::Tensor matrices, displacements;  // see warp()
  at::Tensor smoothing;                // see smoothed()
  at::Tensor intensities;  // [4, batch]: the change of contrast, the offset, the gamma, and 1 for noise or 0
  at::Tensor noise_seeds;  // [batch]
};

/// Draws on the host. A sample's draws depend only on its seed.
AugmentationDraws draw_augmentation(const DrawContext& context);

/// Augments a batch on its device; `draws` must be on that device too. The number of operator calls does not
/// depend on the batch size. `masks`, unless null, get the same flips and warps. Positions from outside the
/// sample repeat the edge in `inputs`, and are marked as ignored in `masks`. The tensors are replaced, never
/// modified in place.
void augment(const settings::Settings::Augment& settings, const AugmentationDraws& draws, at::Tensor& inputs,
             at::Tensor* masks);

}  // namespace cleanfold::trainers
