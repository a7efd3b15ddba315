#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "configs/schema/settings.hpp"

namespace cleanfold {

/// Whether augment() changes anything.
bool augments(const Settings::Augment& settings);

/// Changes a batch at random, on its device, as [augment] asks. What happens to a sample depends on its
/// seed alone. `masks` is null, or follows the inputs; what moves in from outside repeats the inputs' edge
/// and is ignored in the masks. The tensors are replaced, never written to.
void augment(const Settings::Augment& settings, std::span<const std::uint64_t> seeds, at::Tensor& inputs,
             at::Tensor* masks);

}  // namespace cleanfold
