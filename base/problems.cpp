#include "base/problems.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/input_errors.hpp"

namespace cleanfold {
namespace {

void add_once(std::vector<std::string>& list, std::string message) {
  if (std::ranges::find(list, message) == list.end()) list.push_back(std::move(message));
}

}  // namespace

InputErrors::InputErrors(std::vector<std::string> errors)
    : InputError(fmt::format("{} problems:\n  {}", errors.size(), fmt::join(errors, "\n  "))),
      errors_(std::move(errors)) {}

void Problems::error(std::string message) {
  add_once(errors_, std::move(message));
}

void Problems::warn(std::string message) {
  add_once(warnings_, std::move(message));
}

void Problems::throw_if_errors() const {
  if (errors_.empty()) return;
  if (errors_.size() == 1) throw InputError(errors_.front());
  throw InputErrors(errors_);
}

}  // namespace cleanfold
