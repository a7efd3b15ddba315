#pragma once

#include <future>
#include <set>
#include <thread>

#include "records/run_record.hpp"

namespace cleanfold::runner {

/// Copies caches to run.stage_dir for one rank. A file appears there complete or not at all. The ranks of a
/// node take turns, so each file is copied once. After a failure, warns once and uses the original shared
/// file.
class Stage {
 public:
  explicit Stage(const fs::path& run);

  /// Empty if nothing is staged.
  const fs::path& folder() const { return folder_; }
  /// Starts to copy the fold's caches in the background.
  void begin(const records::FoldKey& key);
  /// Whether the copying has ended. If so, adds its failures to `warnings`.
  bool finished(std::vector<std::string>& warnings);

 private:
  std::optional<records::RunRecord> run_;
  fs::path folder_;
  std::vector<std::string> warnings_;
  std::set<fs::path> given_up_;  // only the thread uses this while it runs
  std::future<std::vector<std::string>> outcome_;
  std::jthread thread_;
};

}  // namespace cleanfold::runner
