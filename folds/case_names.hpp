#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold::folds {

/// An id without its folders and without an image or scan extension: "hippocampus_001" for
/// "images/hippocampus_001.nii.gz".
std::string file_stem(std::string_view id);

/// nnU-Net's name for each sample: its file_stem(), without the channel suffix "_0000" if all files have it.
/// Returns the ids instead if two names would be equal.
std::vector<std::string> case_names(const tasks::Samples& samples);

/// The file name of each sample's predicted mask, without an extension. The names are safe on any file
/// system, and unique even if letter case is ignored. They are the file stems if the stems meet these rules.
std::vector<std::string> mask_stems(const tasks::Samples& samples);

}  // namespace cleanfold::folds
