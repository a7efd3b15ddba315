#pragma once

#include "base/problems.hpp"

namespace cleanfold {

/// What Problems throws for more than one error. The message lists them all.
class InputErrors : public InputError {
 public:
  explicit InputErrors(std::vector<std::string> errors);

  const std::vector<std::string>& errors() const { return errors_; }

 private:
  std::vector<std::string> errors_;
};

}  // namespace cleanfold
