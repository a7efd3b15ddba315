#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace cleanfold {

/// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;  // 0 unless a signal killed it
  bool known = true;

  /// From the status that waitpid returns.
  static Exit of_status(int status);
  bool ok() const { return known && code == 0 && signal == 0; }
  /// "exit status 3", "signal 11 (Segmentation fault)".
  std::string describe() const;
};

struct Command {
  std::vector<std::string> arguments;            // the first is looked up on PATH
  std::map<std::string, std::string> variables;  // set on top of this process's environment
  std::map<int, int> descriptors;                // the child's descriptor -> one of this process
  /// The child blocks the stop signals, which launchers send to every process of a job, and leaves the
  /// terminal's process group. So only the parent decides when the child stops.
  bool blocks_stop_signals = false;
};

/// The whole environment of a command's process, as NAME=VALUE.
std::vector<std::string> environment_of(const Command& command);

/// A process that was started by or for this process. The destructor kills it if it is still running.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  virtual ~Child() = default;

  virtual pid_t pid() const = 0;
  virtual std::optional<Exit> poll() = 0;
  virtual Exit wait() = 0;
  virtual void kill() = 0;
};

/// A child started with posix_spawn. This avoids fork, so it is safe inside an MPI rank.
class Process final : public Child {
 public:
  explicit Process(const Command& command);
  ~Process() override;

  pid_t pid() const override { return pid_; }
  std::optional<Exit> poll() override;
  Exit wait() override;
  void kill() override;
  void signal(int number) const;

 private:
  void reap(int options);

  pid_t pid_ = 0;
  std::optional<Exit> exit_;
};

struct Captured {
  Exit exit;
  std::string output;
  std::string errors;
};

using Start = std::function<std::unique_ptr<Child>(const Command&)>;

/// Runs a command to its end, with `input` on its standard input. It is a Process unless `start` is given.
Captured run_command(Command command, std::string_view input = {}, const Start& start = {});

/// Two connected stream sockets.
std::pair<Descriptor, Descriptor> socket_pair();
/// An anonymous file in memory. Unlike a pipe, it never blocks a writer.
Descriptor file_in_memory(std::string_view content = {});

}  // namespace cleanfold
