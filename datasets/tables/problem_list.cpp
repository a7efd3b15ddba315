#include "datasets/tables/problem_list.hpp"

#include <fmt/format.h>

#include <system_error>

namespace cleanfold::datasets {

bool without_errors(const std::function<void(Problems&)>& read, Problems& problems) {
  Problems own;
  try {
    read(own);
  } catch (const InputError& error) {
    own.error(error.what());
  } catch (const std::system_error& error) {
    own.error(error.what());
  }
  for (const std::string& message : own.errors()) problems.error(message);
  for (const std::string& message : own.warnings()) problems.warn(message);
  return own.errors().empty();
}

ProblemList::ProblemList(Problems& problems, std::string source, std::string kind)
    : problems_(problems), source_(std::move(source)), kind_(std::move(kind)) {}

ProblemList::~ProblemList() {
  if (count_ > shown) problems_.error(fmt::format("{}: and {} more {}", source_, count_ - shown, kind_));
}

}  // namespace cleanfold::datasets
