#pragma once

#include <string>
#include <vector>

namespace cleanfold::folds {

/// The distinct texts of a column, numbered from 0.
struct Numbering {
  std::vector<std::string> names;  // in natural order
  std::vector<int> numbers;        // for each cell, an index into `names`
};

/// The numbers do not depend on the order of the cells.
Numbering number_texts(const std::vector<std::string>& cells);

}  // namespace cleanfold::folds
