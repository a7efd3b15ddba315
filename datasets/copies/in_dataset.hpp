#pragma once

#include "datasets/dataset.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold::datasets {

/// Computes Samples::first_copy for a data set that has been decoded from `source`. All [preprocess] settings
/// that find any copies find the same copies, so that runs which differ in them get the same splits. An image
/// that occurs in many otherwise different groups, such as an empty field of view, is not a copy.
std::vector<int> copies_in(const Dataset& data, const SampleSource& source,
                           const settings::Settings& settings);

}  // namespace cleanfold::datasets
