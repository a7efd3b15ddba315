#pragma once

#include <cmath>

#include "datasets/tables/table.hpp"
#include "tasks/attribute.hpp"

// Cuts values into the levels of an Attribute.
namespace cleanfold::datasets {

struct Value {
  std::string text;     // empty if it is missing
  double number = NAN;  // its place, if the values have an order
};

/// A column of numbers has their order, and one of ISO dates is rounded to months.
std::vector<Value> values_of(const Table& table, std::size_t column);

/// Each value is a level, except that:
/// - more than ten different numbers are cut into about `bands` bands of like size, named "41 to 58";
/// - texts that differ only in case or spaces are one;
/// - missing values are the last level, "missing".
tasks::Attribute attribute_of(std::string name, const std::vector<Value>& values, std::size_t bands);

/// Joins into "other" the levels that fewer than three `units` have, and those beyond the 50 most common.
/// So names and free text do not reach the run directory.
void join_rare_levels(tasks::Attribute& attribute, const std::vector<int>& units);

}  // namespace cleanfold::datasets
