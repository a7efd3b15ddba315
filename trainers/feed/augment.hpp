#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "settings/settings.hpp"

namespace cleanfold {

/// Whether augment() changes anything.
bool augments(const Settings::Augment& settings);

/// All that is random in the augmentation of a batch. What [augment] does not ask for is undefined.
struct AugmentationDraws {
  at::Tensor flips;        // [3, batch]: whether along x, y and z
  at::Tensor matrices;     // [batch, axes, axes + 1], as affine_grid takes them
  at::Tensor intensities;  // [2, batch]: how much the contrast is stretched, and what is added
  at::Tensor noise_seeds;  // [batch]
};

/// On the host, for samples whose lengths are `grid`. What happens to a sample depends on its seed alone.
AugmentationDraws draw_augmentation(const Settings::Augment& settings, std::span<const std::uint64_t> seeds,
                                    c10::IntArrayRef grid);

/// Changes a batch on its device, where `draws` are too, with as many operators for any number of samples.
/// `masks` is null, or follows the inputs; what moves in from outside repeats the inputs' edge and is ignored
/// in the masks. The tensors are replaced, never written to.
void augment(const Settings::Augment& settings, const AugmentationDraws& draws, at::Tensor& inputs,
             at::Tensor* masks);

}  // namespace cleanfold
