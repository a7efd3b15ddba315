#pragma once

#include <future>
#include <set>
#include <thread>

#include "records/run_record.hpp"

namespace cleanfold {

/// run.stage_dir, as one rank sees it. A file appears there whole or not at all, and the ranks of a node take
/// turns, so it is copied once. Whatever fails is a warning, given once, and leaves the shared file to be
/// used.
class Stage {
 public:
  explicit Stage(const fs::path& run);

  /// Empty if nothing is staged.
  const fs::path& folder() const { return folder_; }
  /// Starts to copy the fold's caches in the background.
  void begin(const FoldKey& key);
  /// Whether that is over. It then adds what went wrong to `warnings`.
  bool finished(std::vector<std::string>& warnings);

 private:
  std::optional<RunRecord> run_;
  fs::path folder_;
  std::vector<std::string> warnings_;
  std::set<fs::path> given_up_;  // the thread's, while it runs
  std::future<std::vector<std::string>> outcome_;
  std::jthread thread_;
};

}  // namespace cleanfold
