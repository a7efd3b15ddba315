#pragma once

#include <optional>

#include "base/files.hpp"
#include "base/json.hpp"

namespace cleanfold::planning {

/// Python's answer to one request, with the file that it made.
struct StoredExport {
  std::string id;  // the hash of the request
  Json answer;
  fs::path file;  // empty if Python had nothing to write
};

/// A folder of exports: the user's cache, or a run's. It holds ID.json for each request, and each file under
/// the hash of its content. Paths of the user's code are relative to `code`, so a project can be moved.
class ExportStore {
 public:
  explicit ExportStore(fs::path folder) : folder_(std::move(folder)) {}

  const fs::path& folder() const { return folder_; }

  /// Empty if the file is damaged, or if the user's code has changed.
  std::optional<StoredExport> find(const std::string& id, const fs::path& code) const;
  /// Takes Python's answer, and the file `made` if there is one.
  StoredExport add(const std::string& id, Json answer, const fs::path& made, const std::string& extension,
                   const fs::path& code) const;
  /// Copies an export from another store.
  void keep(const StoredExport& exported) const;

 private:
  fs::path folder_;
};

/// Whether the Python packages that made the export are still installed as they were.
bool has_same_packages(const StoredExport& exported);

}  // namespace cleanfold::planning
