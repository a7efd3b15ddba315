#pragma once

#include "base/files.hpp"

/// Keeps a process's outputs from being readable by more users than its input data. Code that reads data
/// registers it with add_source(). From then on, base/files removes from each new file the permissions of
/// users who cannot read every source. Like the umask, this applies to the whole process. Unlike the umask,
/// it distinguishes between groups, and also applies in a folder with a default ACL.
namespace cleanfold::permissions {

/// Registers the mode and ACL of a file or folder, and of its parent folders. A missing path is ignored. May
/// be called from several threads.
void add_source(const fs::path& source);

/// Whether a file in `folder` may need fewer permissions than usual. A common parent folder of `folder` and a
/// source adds no limit, because it already keeps the same users out of both.
bool is_limited(const fs::path& folder);

/// Removes the excess permissions from an open file or folder that is, or will be, in `folder`. Does nothing
/// unless this user owns the file and the file system has permissions.
void limit(const Descriptor& file, const fs::path& folder);
/// The same for an existing path, which may have been written before access to its source was restricted.
/// Does not follow a link.
void limit(const fs::path& path);

/// While this object exists, files that its thread writes keep the usual permissions. For files that hold no
/// copy of the data.
class Exemption {
 public:
  Exemption();
  Exemption(const Exemption&) = delete;
  Exemption& operator=(const Exemption&) = delete;
  ~Exemption();
};

}  // namespace cleanfold::permissions
