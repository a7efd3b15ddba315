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

// A name with a number in it, such as "grade 2" or "2 - moderate".
struct NumberedName {
  std::string before;
  double number;
  std::string after;
};

std::optional<NumberedName> split_at_number(std::string_view name) {
  if (const auto value = label_value(name)) return NumberedName{"", *value, ""};
  const std::size_t start = name.find_first_of("0123456789");
  if (start == std::string_view::npos) return std::nullopt;
  const std::string_view before = name.substr(0, start);
  std::string_view digits = name.substr(start, name.find_first_not_of("0123456789.,", start) - start);
  digits = digits.substr(0, digits.find_last_not_of(".,") + 1);
  const auto value = label_value(digits);
  if (!value) return std::nullopt;
  const std::string after(strip(name.substr(start + digits.size())));
  return before == "-" ? NumberedName{"", -*value, after}
                       : NumberedName{normalize_spelling(before), *value, after};
}

// "6 months" and "1 year" do not follow their numbers, but "0_none" and "1_mild" do.
bool may_be_a_unit(const std::string& after) {
  return !after.empty() && std::string_view("_-.:()+=").find(after.front()) == std::string_view::npos;
}

// Empty unless the names differ only in their numbers, or in a description after numbers that count up by
// one.
std::map<double, std::string> by_number(const ClassNames& classes) {
  std::set<std::string> befores, afters;
  std::map<double, std::string> sorted;
  for (const std::string& name : classes) {
    const auto parts = split_at_number(name);
    if (!parts) return {};
    befores.insert(parts->before);
    afters.insert(parts->after);
    sorted[parts->number] = name;
  }
  if (befores.size() > 1 || sorted.size() < classes.size()) return {};
  const bool counts_up =
      sorted.rbegin()->first - sorted.begin()->first == static_cast<double>(sorted.size() - 1);
  if (afters.size() > 1 && (!counts_up || std::ranges::any_of(afters, may_be_a_unit))) return {};
  return sorted;
}

// Whole numbers with a gap may lack a grade, or hold a code for "not graded", such as 99.
bool has_gap(const std::map<double, std::string>& sorted) {
  std::set<double> steps;
  for (auto lower = sorted.begin(), upper = std::next(lower); upper != sorted.end(); lower = upper++) {
    if (lower->first != std::floor(lower->first) || upper->first != std::floor(upper->first)) return false;
    steps.insert(upper->first - lower->first);
  }
  return steps.size() > 1;
}

// Empty after an error.
ClassNames sorted_by_number(const std::string& where, const ClassNames& classes, Problems& problems) {
  const std::map<double, std::string> numbered = by_number(classes);
  ClassNames sorted;
  for (const auto& entry : numbered) sorted.push_back(entry.second);
  if (sorted.empty()) {
    ClassNames quoted;
    for (const std::string& name : classes) quoted.push_back(in_quotes(name));
    problems.error(
        fmt::format("{}: the names of the classes do not show their order. Sort them from the lowest to the "
                    "highest, and list them in data.order = [...]. By the alphabet they are {}",
                    where, list_some(quoted, 20)));
  } else if (numbered.begin()->first == -1) {
    problems.error(fmt::format(
        R"({}: -1 may be the lowest class, or mean "not graded". List the classes in data.order = [...]. If -1 is none, leave it out, and set data.missing = "ignore" or remove those samples)",
        where));
  } else if (has_gap(numbered)) {
    problems.error(fmt::format(
        R"({}: the classes {} have a gap. List the whole scale in data.order = [...], with any class that no sample has. If a number means "not graded", remove those samples)",
        where, list_some(sorted, 20)));
  } else {
    return sorted;
  }
  return {};
}

// In the data's own spelling. Empty after an error.
ClassNames sorted_as_listed(const std::string& where, const ClassNames& classes, const ClassNames& order,
                            Problems& problems) {
  ClassNames sorted, unused;
  for (const std::string& name : order) {
    if (name.empty() || class_named(sorted, name) >= 0) {
      problems.error(fmt::format("data.order: {}; list each class once",
                                 name.empty() ? "a name is empty" : in_quotes(name) + " is there twice"));
      return {};
    }
    const int found = class_named(classes, name);
    sorted.push_back(found >= 0 ? classes[found] : name);
    if (found < 0) unused.push_back(in_quotes(name));
  }
  ClassNames missing;
  for (const std::string& name : classes) {
    if (std::ranges::count(sorted, name) == 0) missing.push_back(in_quotes(name));
  }
  if (missing.empty()) return sorted;
  problems.error(fmt::format(
      R"({}: data.order does not list {}{}. List each class as the data spells it, or remove those samples. In a table, data.missing = "ignore" leaves out -1 and "unknown")",
      where, list_some(missing), unused.empty() ? "" : ", and no sample has " + list_some(unused)));
  return {};
}

}  // namespace

std::optional<double> label_value(std::string_view cell) {
  const NumberReadings readings = read_number(cell);
  if (readings.ambiguous() && cell.find(',') != std::string_view::npos)
    return std::nullopt;  // 1,000 stays text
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
  const ClassNames sorted = order.empty() ? sorted_by_number(where, samples.classes, problems)
                                          : sorted_as_listed(where, samples.classes, order, problems);
  if (sorted.empty()) return false;
  std::vector<int> places;
  for (const std::string& name : samples.classes)
    places.push_back(static_cast<int>(std::ranges::find(sorted, name) - sorted.begin()));
  for (int& label : samples.labels) {
    if (label >= 0) label = places[label];
  }
  for (const std::string& name : sorted) {
    if (std::ranges::count(samples.classes, name) == 0)
      notes.push_back(fmt::format("No sample has the class {} of data.order.", in_quotes(name)));
  }
  samples.classes = sorted;
  notes.push_back(fmt::format("The order of the classes is {}, in equal steps.", fmt::join(sorted, " < ")));
  return true;
}

}  // namespace cleanfold::datasets
