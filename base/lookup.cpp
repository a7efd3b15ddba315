#include "base/lookup.hpp"

#include <fcntl.h>

#include <cerrno>

#include "base/files.hpp"

namespace cleanfold {

// Opening a folder fetches its attributes. If it has changed, the NFS client drops the cached failures in it.
void forget_failed_lookups(const fs::path& path) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  const auto open_folder = [&] {
    return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  };
  if (open_folder() || errno != ENOENT || folder == path) return;
  forget_failed_lookups(folder);
  open_folder();
}

bool exists_now(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) return true;
  forget_failed_lookups(path);
  return fs::exists(path, ignored);
}

}  // namespace cleanfold
