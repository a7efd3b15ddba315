#pragma once

#include "datasets/copies/thumbnail.hpp"
#include "datasets/dataset.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold::datasets {

/// Computes Samples::first_copy for a data set that has been decoded from `source`. All [preprocess] settings
/// that find any copies find the same copies, so that runs which differ in them get the same splits. An image
/// that occurs in many otherwise different groups, such as an empty field of view, is not a copy.
std::vector<int> copies_in(const Dataset& data, const SampleSource& source,
                           const settings::Settings& settings);

/// Samples::first_copy, by the same rules, for the rows of `training` followed by those of `data`. `hashes`
/// has the content hash of each training sample.
std::vector<int> copies_across(const tasks::Samples& training, std::vector<std::string> hashes,
                               const Dataset& data, const copies::ThumbnailStore& store);

}  // namespace cleanfold::datasets
