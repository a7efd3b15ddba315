#pragma once

#include <string>
#include <vector>

namespace cleanfold {

/// What is known of each sample apart from its values. All arms share it.
struct Samples {
  std::vector<std::string> ids;      // unique
  std::vector<std::string> groups;   // one for each sample, or empty if there are none
  std::vector<int> labels;           // indices into `classes`
  std::vector<std::string> classes;  // at least two; numbers by value, else in natural order
  int positive = -1;                 // the class that is scored, if there are exactly two

  std::size_t size() const { return ids.size(); }
};

/// A column of the user's table, as text.
struct Column {
  std::string name;
  std::vector<std::string> cells;
};

}  // namespace cleanfold
