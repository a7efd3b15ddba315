#pragma once

#include <memory>

#include "base/files.hpp"
#include "base/process.hpp"

namespace cleanfold {

/// A fork server: a process that has loaded its libraries and only forks. A child starts in a millisecond, in
/// the same clean state as after exec. Any process of this user on this host may request a child.
///
/// The server exits after its last child, once dismiss() was called or the process that started it has died.
class ForkServer {
 public:
  /// The program has to call serve_forks() when its first argument is template_argument.
  explicit ForkServer(const std::string& program);

  /// Usable at once: requests wait until the program has loaded.
  const std::string& address() const { return address_; }
  /// Lets the server exit, without waiting for it.
  void dismiss() { lifeline_ = Descriptor(); }

 private:
  std::string address_;
  Descriptor lifeline_;
  std::optional<Process> process_;
};

inline constexpr std::string_view template_argument = "template";

/// Runs the fork server. Returns only in a child, with the arguments, environment and descriptors of the
/// child's command. Exits if the process has several threads, as fork is unsafe then.
std::vector<std::string> serve_forks(int argc, char** argv);

struct Forked {
  std::unique_ptr<Child> child;
  bool template_is_gone = false;  // if there is no child: false means that the server was only too slow
};

/// Asks the fork server at `address` for a child that runs `command`, and waits at most `patience` seconds.
/// The child is shielded (see Command). It is killed when this process ends. It survives the death of the
/// server, but its exit status is then unknown.
Forked fork_from(const std::string& address, const Command& command, double patience);

}  // namespace cleanfold
