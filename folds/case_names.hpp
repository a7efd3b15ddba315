#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold {

/// An id without its folders and, if it is that of an image or scan, its extension: "hippocampus_001" for
/// "images/hippocampus_001.nii.gz".
std::string file_stem(std::string_view id);

/// What nnU-Net calls each sample: its file_stem(), less the channel "_0000" if all files have that. If two
/// would be the same, the ids.
std::vector<std::string> case_names(const Samples& samples);

/// The name of each sample's predicted mask, without an extension. The names are safe on any file system,
/// and differ even where case is ignored. They are the file stems where those suffice.
std::vector<std::string> mask_stems(const Samples& samples);

}  // namespace cleanfold
