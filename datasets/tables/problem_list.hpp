#pragma once

#include <concepts>
#include <functional>
#include <string>

#include "base/problems.hpp"

namespace cleanfold::datasets {

/// Runs `read`, adds its errors and warnings to `problems`, and returns whether it had no error. A thrown
/// InputError or system error counts as an error. `read` gets its own Problems, since `problems` may already
/// hold another arm's errors, even identical ones.
bool without_errors(const std::function<void(Problems&)>& read, Problems& problems);

/// Errors of one kind. The first 20 go to Problems, and the destructor adds one line that counts the rest.
class ProblemList {
 public:
  /// `kind` completes "and 7 more ...".
  ProblemList(Problems& problems, std::string source, std::string kind);
  ProblemList(const ProblemList&) = delete;
  ProblemList& operator=(const ProblemList&) = delete;
  ~ProblemList();

  /// Calls `message` only if its text is shown, since a suggestion may have to list a large folder.
  void add(const std::invocable auto& message) {
    if (++count_ <= shown) problems_.error(message());
  }
  void add(const std::string& message) {
    add([&] { return message; });
  }
  bool empty() const { return count_ == 0; }

 private:
  static constexpr std::size_t shown = 20;

  Problems& problems_;
  std::string source_;
  std::string kind_;
  std::size_t count_ = 0;
};

}  // namespace cleanfold::datasets
