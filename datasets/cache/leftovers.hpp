#pragma once

#include <vector>

#include "base/files.hpp"

namespace cleanfold::datasets {

/// A unique string for a file name, which identifies this host and process.
std::string writer_stamp();
/// Whether `name` contains the writer_stamp() of a process that ran on this host and has ended.
bool writer_has_ended(const std::string& name);

/// `folder / name`; or `folder / user-UID / name` if another user has an unreadable file at the first path.
fs::path place_in_cache(const fs::path& folder, const std::string& name);

/// A new hidden name in `folder` for a file that this process is about to write.
fs::path unfinished_cache_path(const fs::path& folder);
bool is_unfinished_cache(const fs::path& path);

/// The hidden folder beside a cache in which it is built; see CacheDraft.
fs::path drafts_of(const fs::path& cache);
std::vector<fs::path> list_drafts(const fs::path& folder);
/// Renames the folder before deleting it, so that processes still using it see it disappear atomically.
void remove_drafts(const fs::path& drafts);

/// Removes the leftovers of killed writers, ignoring errors:
/// - an unfinished file at once if its writer ran on this host, else after an hour without a write;
/// - a folder of drafts after a week, so that its build can be resumed until then.
void remove_cache_leftovers(const fs::path& folder);

}  // namespace cleanfold::datasets
