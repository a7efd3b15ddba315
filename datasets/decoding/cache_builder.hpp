#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/problems.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold::datasets {

/// Returns the cache file of `source` in `folder`. An existing file is reused if every row matches its hash;
/// otherwise the cache is built. `name` names the data in messages.
/// - Rows that a killed build or a helper process has finished are not decoded again.
/// - Any number of processes may call this at once. None waits for another or replaces an intact file.
/// - Returns nullopt if a sample cannot be decoded, or the source is not valid.
std::optional<fs::path> ensure_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                                     const fs::path& folder, Problems& problems);

/// The path of the file that ensure_cache() returns. This reads all of the source, to hash it.
fs::path cache_path(const SampleSource& source, std::size_t rows, const fs::path& folder);

/// Whether `folder` has an unfinished build that help_with_cache() could join. Reads no data.
bool has_unfinished_build(const fs::path& folder);

/// Joins the build that ensure_cache() has begun, in any process, on a source with this stamp(). Decodes
/// unclaimed rows until none is left or `stop` is requested. Returns false if there is no such build.
bool help_with_cache(const SampleSource& source, const std::string& stamp, std::size_t rows,
                     const fs::path& folder, const std::stop_token& stop);

/// Calls `take` with each row, one at a time and in any order. Returns true if no row was rejected.
bool decode_without_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                          const std::function<void(std::string_view)>& take, Problems& problems);

}  // namespace cleanfold::datasets
