#pragma once

#include <vector>

#include "folds/balance.hpp"
#include "folds/samples.hpp"

namespace cleanfold {

/// What is to be spread evenly among `rows`, from their labels alone: the class; the rarer value of each
/// label; the decile of each target. Segmentation has one stratum for all.
Strata strata_of(const Samples& samples, const std::vector<int>& rows);

/// Whether a model cannot learn a stratum that it is not trained on.
bool strata_are_classes(const Samples& samples);

/// 0, 1, ... `count` - 1.
std::vector<int> first_rows(std::size_t count);

}  // namespace cleanfold
