#pragma once

#include <memory>

#include "base/files.hpp"
#include "base/process.hpp"

namespace cleanfold {

/// A program that has loaded its libraries and does nothing but fork, so that a process of it starts in a
/// millisecond and as pristine as after exec. Any process of this user on this host may ask it for one.
///
/// It ends once this object is dismissed or its process dies, and its last child has ended.
class Template {
 public:
  /// The program has to call serve_forks() when its first argument is template_argument.
  explicit Template(const std::string& program);

  /// Usable at once: requests wait until the program has loaded.
  const std::string& address() const { return address_; }
  /// Lets it end in the background.
  void dismiss() { lifeline_ = Descriptor(); }

 private:
  std::string address_;
  Descriptor lifeline_;
  std::optional<Process> process_;
};

inline constexpr std::string_view template_argument = "template";

/// Returns in each child, with the arguments, environment and descriptors of its command, and never in the
/// template. A process that has several threads cannot fork safely, and exits instead.
std::vector<std::string> serve_forks(int argc, char** argv);

struct Forked {
  std::unique_ptr<Child> child;
  bool template_is_gone = false;  // without a child; if not, the template was only too slow
};

/// Has the template at `address` fork for `command`, and waits at most `patience` seconds for that. The child
/// is shielded. It outlives the template, though its exit status is then unknown, but never this process.
Forked fork_from(const std::string& address, const Command& command, double patience);

}  // namespace cleanfold
