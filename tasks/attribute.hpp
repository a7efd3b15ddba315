#pragma once

#include <string>
#include <vector>

namespace cleanfold::tasks {

/// Something known about each sample, such as its site, its age or the size of its file, cut into a few
/// levels.
struct Attribute {
  std::string name;
  std::vector<std::string> levels;  // values, or bands of numbers
  std::vector<int> codes;           // for each sample, an index into `levels`
  bool is_of_files = false;         // a property of the files, not a column
};

/// What the results are broken down by.
struct Cohort {
  std::vector<Attribute> subgroups;  // the columns of metrics.by
  std::vector<Attribute> audited;    // what the networks were not given
};

}  // namespace cleanfold::tasks
