#pragma once

#include <optional>
#include <set>
#include <vector>

#include "base/files.hpp"

namespace cleanfold {

/// Whether `path` is `folder` or lies below it. The comparison is lexical: links are not resolved.
bool lies_in(const fs::path& path, const fs::path& folder);

/// Whether anything has this name, even a broken link.
bool is_present(const fs::path& path);

/// Removes the empty folders below `folder`, and `folder` itself if it is then empty. Follows no link.
void remove_empty_folders(const fs::path& folder);

/// A set of files by canonical path, so that relative paths and symbolic links to a file match too.
class FileSet {
 public:
  explicit FileSet(const std::vector<fs::path>& files);

  /// A file of the set that is `path` or lies below it.
  std::optional<fs::path> find_in(const fs::path& path) const;

 private:
  std::set<fs::path> files_;
};

}  // namespace cleanfold
