#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace cleanfold {

/// Bad settings or data. The message says where, what was expected, what was found and what to do. A function
/// that throws it "with the reason alone" leaves out the location, which its caller adds.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Collects the errors and warnings of an experiment, so that the user sees all of them at once. A message
/// that is added twice, as by two arms with the same data, is kept once.
class Problems {
 public:
  void error(std::string message);
  void warn(std::string message);

  const std::vector<std::string>& errors() const { return errors_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Throws an InputError that lists every error, one a line, if there is any.
  void throw_if_errors() const;

 private:
  std::vector<std::string> errors_;
  std::vector<std::string> warnings_;
};

}  // namespace cleanfold
