#include "datasets/tables/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/class_names.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

// Each distinct cell, with the first row that has it.
using Spellings = std::map<std::string_view, std::size_t>;

struct Classes {
  std::vector<std::string> names;
  std::vector<double> values;  // empty unless every label is a number
  std::map<std::string_view, int> index_of;
};

bool is_numeric(const Spellings& spellings) {
  return std::ranges::all_of(spellings, [](const auto& entry) {
    return label_value(entry.first) || is_missing_marker(entry.first);
  });
}

// Among text labels, "NA" may be a class. So only markers that no person would choose as a name, such as
// "nan" and "#N/A", count as missing there.
Spellings present_labels(const Table& table, std::size_t column, Problems& problems) {
  Spellings spellings;
  for (std::size_t row = 0; row < table.rows(); ++row) spellings.emplace(table.cell(row, column), row);
  spellings.erase("");
  const bool numeric = is_numeric(spellings);
  std::erase_if(spellings, [&](const auto& entry) {
    const auto& [cell, row] = entry;
    if (!is_missing_marker(cell)) return false;
    if (numeric || lower(cell) == "nan" || cell[0] == '#' || cell[0] == '<') return true;
    problems.warn(fmt::format("{}: {} is taken as a class; if it means \"unknown\", remove those rows",
                              table.where(row, column), in_quotes(cell)));
    return false;
  });
  ProblemList blank(problems, table.source(), "rows with no label");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (spellings.contains(cell)) continue;
    blank.add(fmt::format("{}: expected a label, found {}; fill it in, or set data.missing = \"ignore\"",
                          table.where(row, column), cell.empty() ? "an empty cell" : in_quotes(cell)));
  }
  return spellings;
}

Classes numeric_classes(const Spellings& spellings, std::vector<std::string>& notes) {
  std::map<double, std::vector<std::string_view>> by_value;
  for (const auto& [cell, row] : spellings) by_value[*label_value(cell)].push_back(cell);
  Classes classes;
  bool noted = false;
  for (const auto& [value, cells] : by_value) {
    for (const auto cell : cells) classes.index_of[cell] = static_cast<int>(classes.names.size());
    // A code such as 007 keeps its zeros.
    const bool code = cells.size() == 1 && cells[0].find_first_not_of("0123456789") == std::string_view::npos;
    classes.names.push_back(code ? std::string(cells[0]) : fmt::format("{}", value));
    classes.values.push_back(value);
    if (cells.size() > 1 && !std::exchange(noted, true)) {
      notes.push_back(fmt::format("Labels of equal value, such as {} and {}, are one class.",
                                  in_quotes(cells[0]), in_quotes(cells[1])));
    }
  }
  return classes;
}

Classes text_classes(const Table& table, std::size_t column, const Spellings& spellings, Problems& problems) {
  std::vector<std::string_view> cells;
  for (const auto& [cell, row] : spellings) cells.push_back(cell);
  std::ranges::sort(cells, natural_less);
  Classes classes;
  std::map<std::string, std::string_view> by_folded;
  std::map<std::string, std::string_view> by_look;
  ProblemList alike(problems, table.source(), "labels that differ only in case or spaces");
  for (const auto cell : cells) {
    classes.index_of[cell] = static_cast<int>(classes.names.size());
    classes.names.emplace_back(cell);
    const auto [twin, fresh] = by_folded.emplace(normalize_spelling(cell), cell);
    const auto [similar, distinct] = by_look.emplace(normalize_loosely(cell), cell);
    if (fresh && !distinct) {
      problems.warn(
          fmt::format("{}: {} and {} ({}) look alike but are two classes; if they are one, copy one spelling "
                      "over the other",
                      table.where(spellings.at(cell), column), in_quotes(cell), in_quotes(similar->second),
                      table.place(spellings.at(similar->second))));
    }
    if (fresh) continue;
    alike.add(
        fmt::format("{}: {} and {} ({}) differ only in case or spaces; spell them alike if they are one "
                    "class, or rename one if they are two",
                    table.where(spellings.at(cell), column), in_quotes(cell), in_quotes(twin->second),
                    table.place(spellings.at(twin->second))));
  }
  return classes;
}

bool looks_continuous(const Classes& classes, std::size_t rows) {
  const bool fractions = std::ranges::any_of(classes.values, [](double v) { return v != std::floor(v); });
  const bool many = classes.names.size() > 20;
  const bool hardly_repeated = classes.names.size() > 2 && 2 * classes.names.size() > rows;
  return fractions ? many || hardly_repeated : many && hardly_repeated;
}

int choose_positive(const std::vector<std::string>& classes, const std::string& positive,
                    const std::string& where, Problems& problems) {
  if (positive.empty()) return classes.size() == 2 ? 1 : -1;
  if (classes.size() > 2) {
    problems.error(fmt::format("{}: data.positive is for two classes, found {} ({}); remove it", where,
                               classes.size(), list_some(classes)));
    return -1;
  }
  const int index = class_named(classes, positive);
  if (index < 0) {
    problems.error(fmt::format("{}: data.positive = {} is no class{}; set it to {} or {}", where,
                               in_quotes(positive), did_you_mean(positive, classes), in_quotes(classes[0]),
                               in_quotes(classes[1])));
  }
  return index;
}

}  // namespace

void read_classes(const Table& table, std::size_t column, const settings::Settings::Data& data,
                  tasks::Samples& samples, std::vector<std::string>& notes, Problems& problems) {
  const Spellings spellings = present_labels(table, column, problems);
  if (spellings.empty()) return;
  const Classes classes = is_numeric(spellings) ? numeric_classes(spellings, notes)
                                                : text_classes(table, column, spellings, problems);
  const std::string where = table.where(column);
  if (classes.names.size() == 1) {
    problems.error(
        fmt::format("{}: expected at least two classes, found only {}; check data.label and data.path", where,
                    in_quotes(classes.names[0])));
    return;
  }
  if (looks_continuous(classes, table.rows())) {
    problems.error(fmt::format(
        "{}: expected classes, found {} different values in {} ({}), which looks {}; set data.label to a "
        "column of classes{}",
        where, classes.names.size(), count_of(table.rows(), "row"), list_some(classes.names, 4),
        classes.values.empty() ? "like an id" : "continuous",
        classes.values.empty() ? "" : R"(, or data.task = "regression")"));
    return;
  }
  samples.classes = classes.names;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto found = classes.index_of.find(table.cell(row, column));
    samples.labels.push_back(found == classes.index_of.end() ? -1 : found->second);
  }
  if (data.task->is_ordered && !order_classes(where, data.order.names, samples, notes, problems)) return;
  samples.positive = choose_positive(samples.classes, data.positive, where, problems);
  if (samples.positive < 0) return;
  notes.push_back(
      fmt::format("The positive class is {}{}.", in_quotes(samples.classes[samples.positive]),
                  data.positive.empty() ? ", the last in order; data.positive chooses the other" : ""));
}

}  // namespace cleanfold::datasets
