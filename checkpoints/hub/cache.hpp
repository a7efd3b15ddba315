#pragma once

#include <optional>
#include <string>

#include "base/files.hpp"

namespace cleanfold::checkpoints::hub {

/// One model in the cache that huggingface_hub reads and writes:
///
///     models--OWNER--NAME/refs/REVISION           holds a commit
///                        /snapshots/COMMIT/FILE   links to a blob
///                        /blobs/ETAG
///                        /.no_exist/COMMIT/FILE   is empty, and says that the model has no such file
///
/// Each entry appears whole or not at all, so processes need no lock to share it.
class ModelCache {
 public:
  ModelCache(const fs::path& cache, const std::string& repository);

  const fs::path& folder() const { return folder_; }
  fs::path blob(const std::string& etag) const { return folder_ / "blobs" / etag; }
  fs::path snapshot(const std::string& commit) const { return folder_ / "snapshots" / commit; }

  /// The commit that `revision` names. For a branch or a tag, the commit at the last download.
  std::optional<std::string> commit_of(const std::string& revision) const;

  void record_revision(const std::string& revision, const std::string& commit) const;
  /// Links a completely downloaded blob into a snapshot.
  void record_file(const std::string& commit, const std::string& file, const std::string& etag) const;

  bool is_absent(const std::string& commit, const std::string& file) const;
  /// Does nothing in a cache that cannot be written to.
  void record_absence(const std::string& commit, const std::string& file) const;

 private:
  fs::path folder_;
};

}  // namespace cleanfold::checkpoints::hub
