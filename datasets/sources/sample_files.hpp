#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "configs/schema/settings.hpp"
#include "datasets/sources/source.hpp"

namespace cleanfold {

/// One file, or one folder of a DICOM series, for each sample.
struct FileList {
  std::string source;  // what lists them, for messages
  fs::path folder;
  std::vector<std::string> paths;  // as written: absolute or relative to `folder`, with either slash
  std::function<std::string(std::size_t row)> where;
};

/// Reads every header and settles the common size, channels and depth. Null if no file can be read, or if
/// they have no layout in common.
std::unique_ptr<SampleSource> open_sample_files(FileList files, const Settings::Preprocess& preprocess,
                                                std::vector<std::string>& notes, Problems& problems);

}  // namespace cleanfold
