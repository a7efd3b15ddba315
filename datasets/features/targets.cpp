#include "datasets/features/targets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/features/missing_labels.hpp"
#include "datasets/tables/categories.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/labels.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"
#include "folds/numbering.hpp"

namespace cleanfold::datasets {
namespace {

using Names = std::vector<std::string>;

void note_unknown_values(const Table& table, const std::vector<std::size_t>& columns, Dataset& dataset,
                         Problems& problems) {
  const std::vector<double>& targets = dataset.samples.targets;
  std::vector<std::size_t> of_row(table.rows());
  std::vector<std::size_t> of_column(columns.size());
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (!std::isnan(targets[i])) continue;
    ++of_row[i / columns.size()];
    ++of_column[i % columns.size()];
  }
  ProblemList blank(problems, table.source(), "rows with no label");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (of_row[row] == columns.size())
      blank.add(table.where(row, columns[0]) + ": no label is known; remove the sample");
  }
  Names counts;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (of_column[i] > 0) counts.push_back(fmt::format("{} of {}", of_column[i], table.names()[columns[i]]));
    if (of_column[i] == table.rows())
      problems.error(table.where(columns[i]) + ": no row has a value; remove it from data.label");
  }
  if (!counts.empty())
    dataset.notes.push_back(
        fmt::format("Unknown values are left out of the loss and the scores: {}.", list_some(counts)));
}

void read_flags(const Table& table, const std::vector<std::size_t>& columns, bool ignore_missing,
                tasks::Samples& samples, Problems& problems) {
  for (const std::size_t column : columns) samples.classes.push_back(table.names()[column]);
  ProblemList bad(problems, table.source(), "labels that are neither yes nor no");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const std::size_t column : columns) {
      const std::string_view cell = table.cell(row, column);
      const auto flag = read_flag(cell);
      const bool ignored = !flag && ignore_missing && is_unknown_flag(cell);
      samples.targets.push_back(flag.value_or(ignored ? NAN : 0));
      if (flag || ignored) continue;
      bad.add([&] {
        return fmt::format(
            "{}: expected 1 or 0, yes or no, true or false, found {}; write 0 if the label is "
            "absent, {}",
            table.where(row, column), cell.empty() ? "an empty cell" : in_quotes(cell),
            is_unknown_flag(cell) ? R"(or set data.missing = "ignore" if that is not known)"
                                  : "and 1 if it is present");
      });
    }
  }
}

// The labels of all rows in one flat list, each with its row.
struct Mentions {
  Names names;
  std::vector<std::size_t> rows;
  std::size_t rows_without = 0;
};

Mentions read_mentions(const Table& table, std::size_t column, char separator, Problems& problems) {
  Mentions mentions;
  std::map<std::string, std::size_t> first_mention;
  ProblemList alike(problems, table.source(), "labels that differ only in case or spaces");
  ProblemList unknown(problems, table.source(), "rows whose labels are unknown");
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_missing_marker(cell)) {
      unknown.add(
          fmt::format("{}: expected labels, found {}; empty the cell if there are none, else remove the row",
                      table.where(row, column), in_quotes(cell)));
      continue;
    }
    const Names names = split_list(cell, separator);
    if (names.empty()) ++mentions.rows_without;
    for (const std::string& name : names) {
      const std::size_t first =
          first_mention.emplace(normalize_spelling(name), mentions.names.size()).first->second;
      mentions.names.push_back(name);
      mentions.rows.push_back(row);
      if (mentions.names[first] == name) continue;
      alike.add(
          fmt::format("{}: {} and {} ({}) differ only in case or spaces; spell them alike if they are one "
                      "label, or rename one if they are two",
                      table.where(row, column), in_quotes(name), in_quotes(mentions.names[first]),
                      table.place(mentions.rows[first])));
    }
  }
  return mentions;
}

void read_lists(const Table& table, std::size_t column, Dataset& dataset, Problems& problems) {
  const auto separator = find_separator(table, column);
  const Mentions mentions = read_mentions(table, column, separator.value_or('|'), problems);
  const folds::Numbering labels = folds::number_texts(mentions.names);
  const std::size_t width = labels.names.size();
  const bool flags = !separator && std::ranges::all_of(labels.names, [](const auto& name) {
    return read_flag(name).has_value();
  });
  if (width < 2 || flags) {
    problems.error(fmt::format(
        R"({}: expected lists of labels such as "Edema|Mass", found only {}; list several columns in )"
        R"(data.label, or set data.task = "classification")",
        table.where(column), width == 0 ? "empty cells" : list_some(labels.names)));
    return;
  }
  if (width > max_label_columns || (width > 20 && 2 * width > mentions.names.size())) {
    problems.error(fmt::format(
        "{}: expected at most {} labels that recur, found {} different ones in {} ({}); set data.label to a "
        "column of labels that are set off by \"|\"",
        table.where(column), max_label_columns, width, count_of(table.rows(), "row"),
        list_some(labels.names, 4)));
    return;
  }
  if (!separator) {
    problems.warn(
        fmt::format(R"({}: no row has two labels; set them off by "|", or set data.task = "classification")",
                    table.where(column)));
  }
  warn_of_look_alikes(table.where(column), labels.names, problems);
  tasks::Samples& samples = dataset.samples;
  samples.classes = labels.names;
  samples.targets.resize(table.rows() * width);
  for (std::size_t i = 0; i < mentions.rows.size(); ++i)
    samples.targets[mentions.rows[i] * width + labels.numbers[i]] = 1;
  if (mentions.rows_without == 0) return;
  dataset.notes.push_back(fmt::format("An empty list in column {} means that no label applies ({}).",
                                      in_quotes(table.names()[column]),
                                      count_of(mentions.rows_without, "row")));
}

// Reads one numeric target from each label column.
void read_numbers(const Table& table, const Roles& roles, bool ignore_missing, Dataset& dataset,
                  Problems& problems) {
  const std::vector<std::size_t> columns = roles.labels();
  std::vector<std::size_t> surveyed = roles.features;  // the features help to detect the decimal mark
  surveyed.insert(surveyed.end(), columns.begin(), columns.end());
  const NumberColumns numbers(table, surveyed);
  tasks::Samples& samples = dataset.samples;
  samples.targets.resize(table.rows() * columns.size());
  ProblemList bad(problems, table.source(), "targets that are not finite numbers");
  for (std::size_t target = 0; target < columns.size(); ++target) {
    const std::size_t column = columns[target];
    samples.classes.push_back(table.names()[column]);
    if (numbers.survey(column).texts > numbers.survey(column).numbers) {
      problems.error(table.where(column) +
                     ": expected numbers to predict, found text; set data.label to a "
                     "column of numbers, or data.task = \"classification\"");
      continue;
    }
    std::set<double> values;  // two distinct values show that the target varies
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const auto value = numbers.value(row, column);
      const bool blank = !value && is_missing_number(table.cell(row, column));
      const char* remedy = blank ? R"(or set data.missing = "ignore")" : "or remove the row";
      if (!value && !(blank && ignore_missing)) bad.add([&] { return numbers.fault(row, column, remedy); });
      samples.targets[row * columns.size() + target] = value.value_or(blank && ignore_missing ? NAN : 0);
      if (value && values.size() < 2) values.insert(*value);
    }
    if (values.size() != 1 || !bad.empty()) continue;
    problems.error(
        fmt::format("{}: expected values that differ, found only {}; check data.label and data.path",
                    table.where(column), in_quotes(fmt::format("{}", *values.begin()))));
  }
  note_unknown_values(table, columns, dataset, problems);
}

// Yes or no in each of several columns, or one column of lists such as "Edema|Mass".
void read_label_sets(const Table& table, const Roles& roles, bool ignore_missing, Dataset& dataset,
                     Problems& problems) {
  const std::vector<std::size_t> columns = roles.labels();
  if (columns.size() > 1) {
    read_flags(table, columns, ignore_missing, dataset.samples, problems);
    note_unknown_values(table, columns, dataset, problems);
  } else {
    read_lists(table, columns.front(), dataset, problems);
  }
}

// -1 often means something else: "uncertain" in CheXpert, and an unlabelled node in many graphs.
void warn_of_minus_one(const std::string& where, const std::vector<std::string>& classes,
                       const settings::Settings::Data& data, Problems& problems) {
  if (data.task->is_ordered) return;  // order_classes() does not accept -1 unless data.order lists it
  if (std::ranges::count(classes, "-1") + std::ranges::count(classes, "-1.0") == 0) return;
  if (data.missing == "ignore") {
    problems.warn(where +
                  ": -1 is taken for a class, as the others are not yes and no; if it means uncertain, empty "
                  "those cells");
  } else if (!data.edges.empty() && classes.size() > 2 && classes.front() == "-1") {
    problems.warn(where + ": -1 is taken as a class; if it means \"no label\", empty those cells");
  }
}

}  // namespace

std::optional<double> read_flag(std::string_view cell) {
  const std::string word = lower(cell);
  if (word == "true" || word == "yes" || word == "y") return 1;
  if (word == "false" || word == "no" || word == "n") return 0;
  const auto [point, comma] = read_number(cell);
  for (const double flag : {0.0, 1.0}) {
    if (point == flag || comma == flag) return flag;
  }
  return std::nullopt;
}

// The comma is tried last, because a label's name may contain a comma.
std::optional<char> find_separator(const Table& table, std::size_t column) {
  for (const char separator : {'|', ';', ','}) {
    for (std::size_t row = 0; row < table.rows(); ++row) {
      if (table.cell(row, column).find(separator) != std::string_view::npos) return separator;
    }
  }
  return std::nullopt;
}

// Also reads a list as Python prints it: ['Edema', 'Mass'].
Names split_list(std::string_view cell, char separator) {
  const auto unwrap = [](std::string_view text, char open, char close) {
    const bool wrapped = text.size() >= 2 && text.front() == open && text.back() == close;
    return wrapped ? strip(text.substr(1, text.size() - 2)) : text;
  };
  Names names;
  for (const std::string& part : split(unwrap(cell, '[', ']'), separator)) {
    const std::string_view name = unwrap(unwrap(strip(part), '\'', '\''), '"', '"');
    if (!name.empty()) names.emplace_back(name);
  }
  return names;
}

void read_targets(const Table& table, const Roles& roles, const settings::Settings::Data& data,
                  Dataset& dataset, Problems& problems) {
  const bool ignore_missing = data.missing == "ignore";
  switch (data.task->target) {
    case tasks::Target::one_class:
      read_classes(table, roles.labels().front(), data, dataset.samples, dataset.notes, problems);
      return warn_of_minus_one(table.where(roles.labels().front()), dataset.samples.classes, data, problems);
    case tasks::Target::label_set:
      return read_label_sets(table, roles, ignore_missing, dataset, problems);
    case tasks::Target::numbers:
      return read_numbers(table, roles, ignore_missing, dataset, problems);
    case tasks::Target::mask:
      return;
  }
}

}  // namespace cleanfold::datasets
