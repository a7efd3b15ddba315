#pragma once

#include "datasets/dataset.hpp"

namespace cleanfold {

/// Reads the data that `settings` name and decodes it into `cache_dir`, unless it is there already. Every
/// problem that can be found goes to `problems`; if one is an error, there is no result.
std::optional<Dataset> load_dataset(const Settings& settings, const fs::path& cache_dir, Depth depth,
                                    Problems& problems);

}  // namespace cleanfold
