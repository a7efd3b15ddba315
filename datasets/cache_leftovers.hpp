#pragma once

#include "base/files.hpp"

namespace cleanfold {

/// A new hidden name in `folder` for a cache that this process is about to build.
fs::path unfinished_cache_path(const fs::path& folder);

/// Removes what killed builders left under such names: at once if the builder ran on this host, and else
/// when nothing has been written to the file for an hour. A file that cannot be removed is left.
void remove_cache_leftovers(const fs::path& folder);

}  // namespace cleanfold
