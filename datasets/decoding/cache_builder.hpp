#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "base/problems.hpp"
#include "datasets/decoding/source.hpp"

namespace cleanfold {

/// The cache file of `source` in `folder`: the one that is there if each of its rows still has its hash,
/// else a new one. Rows that a killed build or a helper has finished are not decoded again, and nobody is
/// ever waited for. Any number of processes may ask at once; an intact file is never replaced. If a sample
/// cannot be decoded, or the source is not sound, there is no file. `name` is the data's, for messages.
std::optional<fs::path> ensure_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                                     const fs::path& folder, Problems& problems);

/// Where ensure_cache() puts that file. This reads all of the source.
fs::path cache_path(const SampleSource& source, std::size_t rows, const fs::path& folder);

/// Whether any build has begun in `folder` that could be helped. It reads no data.
bool wants_help(const fs::path& folder);

/// If ensure_cache() has begun on a source with this stamp() in any process, decodes the rows that nobody
/// has claimed, until there are none or `stop` is requested. Returns whether it had begun.
bool help_with_cache(const SampleSource& source, const std::string& stamp, std::size_t rows,
                     const fs::path& folder, const std::stop_token& stop);

/// Shows `take` each row, one at a time and in any order. Returns whether none was rejected.
bool decode_without_cache(const SampleSource& source, std::size_t rows, const std::string& name,
                          const std::function<void(std::string_view)>& take, Problems& problems);

}  // namespace cleanfold
