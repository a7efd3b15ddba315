#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/json.hpp"

namespace cleanfold::planning {

/// Python's answer to one request, with the file that it made.
struct StoredExport {
  std::string name;  // the hashes of the request and of the user's files
  Json answer;
  fs::path file;  // empty if Python had nothing to write
};

/// A folder of exports: the user's cache, or a run's. It holds NAME.json for each answer, and each file under
/// the hash of its content. The user's files are listed relative to the folder `code`, so a project can be
/// moved.
class ExportStore {
 public:
  explicit ExportStore(fs::path folder) : folder_(std::move(folder)) {}

  const fs::path& folder() const { return folder_; }

  /// An intact export for the request with the hash `id`, from the user's files as they are now.
  std::optional<StoredExport> find(const std::string& id, const fs::path& code) const;
  /// Takes Python's answer, and the file `made` if there is one.
  StoredExport add(const std::string& id, Json answer, const fs::path& made, const std::string& extension,
                   const fs::path& code) const;
  /// Copies an export from another store.
  void keep(const StoredExport& exported) const;

 private:
  fs::path folder_;
};

/// Whether the packages that made the export, and the variables that the user's code read, are still the
/// same.
bool has_same_environment(const StoredExport& exported);

}  // namespace cleanfold::planning
