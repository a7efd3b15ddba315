#pragma once

#include "tasks/task.hpp"

namespace cleanfold::tasks {

/// The cases that the report pictures. Those of all folds together are among those of the single folds.
struct NotableCases {
  std::vector<Mistake> worst;
  std::vector<Mistake> surest;  // the most right, taken from each class in turn
};

NotableCases notable_cases(const Samples& samples, const Outputs& outputs);

}  // namespace cleanfold::tasks
