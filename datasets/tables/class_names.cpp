#include "datasets/tables/class_names.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

using ClassNames = std::vector<std::string>;

// "grade 2" and "2 - moderate" are a text, a number, and any other text.
std::optional<std::pair<std::string, double>> text_and_number(std::string_view name) {
  if (const auto value = label_value(name)) return {{"", *value}};
  const std::size_t start = name.find_first_of("0123456789");
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view before = name.substr(0, start);
  std::string_view digits = name.substr(start, name.find_first_not_of("0123456789.,", start) - start);
  digits = digits.substr(0, digits.find_last_not_of(".,") + 1);
  const auto value = label_value(digits);
  if (!value) return std::nullopt;
  return before == "-" ? std::pair(std::string(), -*value) : std::pair(normalize_spelling(before), *value);
}

// Empty unless all names have the same text before a number, and no two have the same number.
ClassNames sorted_by_number(const ClassNames& classes) {
  std::set<std::string> texts;
  std::map<double, std::string> by_number;
  for (const std::string& name : classes) {
    const auto parts = text_and_number(name);
    if (!parts) return {};
    texts.insert(parts->first);
    by_number[parts->second] = name;
  }
  if (texts.size() > 1 || by_number.size() < classes.size()) return {};
  ClassNames sorted;
  for (const auto& entry : by_number) sorted.push_back(entry.second);
  return sorted;
}

// In the data's own spelling. Empty after an error.
ClassNames sorted_as_listed(const std::string& where, const ClassNames& classes, const ClassNames& order,
                            Problems& problems) {
  ClassNames sorted;
  for (const std::string& name : order) {
    if (name.empty() || class_named(sorted, name) >= 0) {
      problems.error(fmt::format("data.order: {}; list each class once",
                                 name.empty() ? "a name is empty" : in_quotes(name) + " is there twice"));
      return {};
    }
    const int found = class_named(classes, name);
    sorted.push_back(found >= 0 ? classes[found] : name);
  }
  ClassNames missing;
  for (const std::string& name : classes) {
    if (std::ranges::count(sorted, name) == 0) missing.push_back(in_quotes(name) + did_you_mean(name, order));
  }
  if (missing.empty()) return sorted;
  problems.error(
      fmt::format("{}: data.order does not list {}; add each class in its place, or remove those samples",
                  where, list_some(missing)));
  return {};
}

}  // namespace

std::optional<double> label_value(std::string_view cell) {
  const NumberReadings readings = read_number(cell);
  const bool has_comma = cell.find(',') != std::string_view::npos;
  const auto value = has_comma ? readings.with_comma : readings.with_point;
  // Beyond 2^53, different codes would round to one value.
  if (!value || !(std::abs(*value) < 0x1p53)) return std::nullopt;
  return *value + 0.0;  // turns -0 into 0
}

int class_named(const std::vector<std::string>& classes, std::string_view cell) {
  const auto value = label_value(cell);
  auto found = std::ranges::find(classes, normalize_spelling(cell), normalize_spelling);
  if (found == classes.end() && value) found = std::ranges::find(classes, value, label_value);
  return found == classes.end() ? -1 : static_cast<int>(found - classes.begin());
}

bool order_classes(const std::string& where, const ClassNames& order, tasks::Samples& samples,
                   std::vector<std::string>& notes, Problems& problems) {
  const ClassNames sorted = order.empty() ? sorted_by_number(samples.classes)
                                          : sorted_as_listed(where, samples.classes, order, problems);
  if (sorted.empty() && order.empty()) {
    ClassNames quoted;
    for (const std::string& name : samples.classes) quoted.push_back(in_quotes(name));
    problems.error(
        fmt::format("{}: the names of the classes do not show their order; list {} from the lowest to the "
                    "highest in data.order = [...]",
                    where, list_some(quoted, 20)));
  }
  if (sorted.empty()) return false;
  std::vector<int> places;
  for (const std::string& name : samples.classes)
    places.push_back(static_cast<int>(std::ranges::find(sorted, name) - sorted.begin()));
  for (int& label : samples.labels) {
    if (label >= 0) label = places[label];
  }
  samples.classes = sorted;
  notes.push_back(fmt::format("The order of the classes is {}, in equal steps.", fmt::join(sorted, " < ")));
  return true;
}

}  // namespace cleanfold::datasets
