#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/sources/file_list.hpp"
#include "settings/settings.hpp"

namespace cleanfold::datasets {

/// Reads every header and chooses the common size, channels and bit depth. Null if no file can be read, or if
/// the files have no common layout. For segmentation without preprocess.size, each sample keeps its own size.
std::unique_ptr<SampleSource> open_sample_files(FileList files, const settings::Settings& settings,
                                                std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold::datasets
