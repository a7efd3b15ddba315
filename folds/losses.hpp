#pragma once

#include "folds/scoring.hpp"

namespace cleanfold {

/// A loss for each of `outputs.rows`, from its values alone: the cross-entropy of probabilities, or the mean
/// squared error of targets. Empty for segmentation, whose values are counts.
std::vector<double> losses_of(const Samples& samples, const Outputs& outputs);

}  // namespace cleanfold
