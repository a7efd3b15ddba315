#pragma once

#include <string>
#include <vector>

#include "folds/split.hpp"

namespace cleanfold::folds {

/// Finds copies of an image, and spellings of a group's name, that lie in different folds of some repeat.
/// Returns one clause of text, with examples, for each of these two kinds of leak.
std::vector<std::string> find_leaks(const tasks::Samples& samples, const std::vector<Split>& splits);

/// One clause from find_leaks(), as a run directory stores it.
struct Leak {
  std::string clause;

  bool is_of_groups() const;
  std::string without_examples() const;
};

}  // namespace cleanfold::folds
