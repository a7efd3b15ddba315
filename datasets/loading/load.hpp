#pragma once

#include "datasets/dataset.hpp"

namespace cleanfold::datasets {

/// Reads the data that `settings` name and decodes it into `cache_dir`, unless it is already cached. Every
/// problem found goes to `problems`. After an error, the result is empty.
std::optional<Dataset> load_dataset(const settings::Settings& settings, const fs::path& cache_dir,
                                    Depth depth, Problems& problems);

}  // namespace cleanfold::datasets
