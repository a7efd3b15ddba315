#pragma once

#include "trainers/objectives/objective.hpp"

namespace cleanfold::trainers {

/// [classes, regions] in fp32 on the host: 1 where a region has a class, else 0.
at::Tensor membership_of(const std::vector<tasks::Region>& regions, std::int64_t classes);

/// The tensors after the first that a network returned and that are logits of a mask, at any resolution.
std::vector<at::Tensor> auxiliary_logits(const Output& output);

}  // namespace cleanfold::trainers
