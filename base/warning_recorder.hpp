#pragma once

#include <memory>
#include <string>
#include <vector>

namespace cleanfold::log {

/// Keeps a copy of each warning that any thread logs. Create and destroy it while no other thread logs.
class WarningRecorder {
 public:
  WarningRecorder();
  WarningRecorder(const WarningRecorder&) = delete;
  WarningRecorder& operator=(const WarningRecorder&) = delete;
  ~WarningRecorder();

  std::vector<std::string> warnings() const;

 private:
  class Sink;
  std::shared_ptr<Sink> sink_;
};

}  // namespace cleanfold::log
