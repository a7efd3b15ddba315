#pragma once

#include <string>
#include <vector>

#include "folds/split.hpp"

namespace cleanfold {

/// What the folds of some repeat divide although it belongs together, a clause each with examples: the copies
/// of an image, and the spellings of a group.
std::vector<std::string> find_leaks(const Samples& samples, const std::vector<Split>& splits);

/// One of those clauses, as run directories store it.
struct Leak {
  std::string clause;

  bool is_of_groups() const;
  std::string without_examples() const;
};

}  // namespace cleanfold
