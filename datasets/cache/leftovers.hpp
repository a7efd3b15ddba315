#pragma once

#include <vector>

#include "base/files.hpp"

namespace cleanfold {

/// A new part of a name, which tells this host and process.
std::string writer_stamp();
/// Whether the name has the stamp of a process that ran on this host and is gone.
bool writer_has_ended(const std::string& name);

/// `folder / name`; or that name in a folder of this user's, if another user keeps a private file there.
fs::path place_in_cache(const fs::path& folder, const std::string& name);

/// A new hidden name in `folder` for a file that this process is about to write.
fs::path unfinished_cache_path(const fs::path& folder);
bool is_unfinished_cache(const fs::path& path);

/// The hidden folder beside a cache in which it is built; see CacheDraft.
fs::path drafts_of(const fs::path& cache);
std::vector<fs::path> list_drafts(const fs::path& folder);
/// For those who still work there, the folder goes at once and as a whole.
void remove_drafts(const fs::path& drafts);

/// Removes what killed writers left under unfinished names: at once if the writer ran on this host, and else
/// when nothing has been written to the file for an hour. Drafts wait a week for their build to be resumed.
/// What cannot be removed is left.
void remove_cache_leftovers(const fs::path& folder);

}  // namespace cleanfold
