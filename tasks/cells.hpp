#pragma once

#include <fmt/format.h>

#include <cmath>

#include "tasks/task.hpp"

namespace cleanfold::tasks {

// Helpers for Task::columns(), Task::cells() and Task::mistakes().

inline void add_columns(Task::Texts& columns, const char* prefix, std::span<const std::string> names) {
  for (const std::string& name : names) columns.push_back(prefix + name);
}

inline void add_numbers(Task::Texts& cells, std::span<const double> values) {
  for (const double value : values) cells.push_back(fmt::format("{}", value));
}

/// An unknown target leaves its cell empty.
inline void add_targets(Task::Texts& cells, std::span<const double> targets, bool labelled) {
  for (const double target : targets)
    cells.push_back(labelled && !std::isnan(target) ? fmt::format("{}", target) : "");
}

/// The column with the largest `error_of` among the known targets, and that error.
std::pair<std::size_t, double> largest_error(std::span<const double> targets, const auto& error_of) {
  std::pair<std::size_t, double> largest{0, -HUGE_VAL};
  for (std::size_t column = 0; column < targets.size(); ++column) {
    if (!std::isnan(targets[column]) && error_of(column) > largest.second)
      largest = {column, error_of(column)};
  }
  return largest;
}

}  // namespace cleanfold::tasks
