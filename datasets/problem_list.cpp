#include "datasets/problem_list.hpp"

#include <fmt/format.h>

namespace cleanfold {

ProblemList::ProblemList(Problems& problems, std::string source, std::string kind)
    : problems_(problems), source_(std::move(source)), kind_(std::move(kind)) {}

ProblemList::~ProblemList() {
  if (count_ > shown) problems_.error(fmt::format("{}: and {} more {}", source_, count_ - shown, kind_));
}

}  // namespace cleanfold
