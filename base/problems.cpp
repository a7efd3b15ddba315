#include "base/problems.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cleanfold {
namespace {

void add_once(std::vector<std::string>& list, std::string message) {
  if (std::ranges::find(list, message) == list.end()) list.push_back(std::move(message));
}

}  // namespace

void Problems::error(std::string message) {
  add_once(errors_, std::move(message));
}

void Problems::warn(std::string message) {
  add_once(warnings_, std::move(message));
}

void Problems::throw_if_errors() const {
  if (errors_.empty()) return;
  if (errors_.size() == 1) throw InputError(errors_.front());
  throw InputError(fmt::format("{} problems:\n  {}", errors_.size(), fmt::join(errors_, "\n  ")));
}

}  // namespace cleanfold
