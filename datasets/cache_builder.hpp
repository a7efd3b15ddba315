#pragma once

#include <optional>
#include <string>

#include "base/problems.hpp"
#include "datasets/sources/source.hpp"

namespace cleanfold {

/// The cache file of `source` in `folder`: the one that is there if each of its rows still has its hash,
/// else a new one. Any number of processes may ask at once; an intact file is never replaced. If a sample
/// cannot be decoded, or the source is not sound, there is no file. `name` is the data's, for messages.
std::optional<fs::path> ensure_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                                     const fs::path& folder, Problems& problems);

}  // namespace cleanfold
