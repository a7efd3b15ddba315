#pragma once

#include "datasets/dataset.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold {

/// Samples::first_copy for a data set that has been decoded from `source`. Whichever [preprocess] finds any
/// copies finds the same, so that runs which differ in it get the same splits. An image that many otherwise
/// different groups have, such as an empty field of view, is a copy of nothing.
std::vector<int> copies_in(const Dataset& data, const SampleSource& source, const Settings& settings);

}  // namespace cleanfold
