#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cleanfold {

/// How a process ended.
struct Exit {
  int code = 0;
  int signal = 0;  // 0 unless a signal killed it

  bool ok() const { return code == 0 && signal == 0; }
  /// "exit status 3", "signal 11 (Segmentation fault)".
  std::string describe() const;
};

struct Command {
  std::vector<std::string> arguments;            // the first is looked up on PATH
  std::map<std::string, std::string> variables;  // set on top of this process's environment
  std::map<int, int> descriptors;                // the child's descriptor -> one of this process
  /// Blocks the signals that ask for a stop, which launchers send to every process of a job, and leaves
  /// the terminal's process group: the parent decides when the child stops.
  bool shielded = false;
};

/// A child process, killed if it outlives this object. Started without fork, so safe inside an MPI rank.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  std::optional<Exit> poll();
  Exit wait();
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

/// Runs a command to its end, with `input` on its standard input.
Captured run_command(Command command, std::string_view input = {});

}  // namespace cleanfold
