#pragma once

#include <filesystem>

/// An NFS client caches a failed look-up for up to a minute, even if another host has created the file since.
/// open_file() and the functions built on it work around this cache; std::filesystem's queries do not.
namespace cleanfold {

/// Makes the next look-up of `path`, and of its parent folders, ask the file server.
void forget_failed_lookups(const std::filesystem::path& path);

/// fs::exists, for a path that another host may just have created. False on any error.
bool exists_now(const std::filesystem::path& path);

}  // namespace cleanfold
