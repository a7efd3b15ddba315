#pragma once

#include <optional>
#include <thread>

#include "base/process.hpp"

namespace cleanfold::runner {

/// A private folder for temporary copies of the data. It is removed however the command ends:
/// - A stop signal removes it, and ends the command with exit status 75.
/// - After SIGKILL or a crash, a waiting helper process removes it.
/// - If the helper was killed too, the next Scratch in the same place on this host removes it.
class Scratch {
 public:
  /// Throws std::system_error if no folder can be made in `parent`.
  Scratch(const fs::path& parent, const std::string& prefix);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Descriptor lifeline_;
  std::optional<Process> remover_;
  std::jthread watch_;
};

}  // namespace cleanfold::runner
