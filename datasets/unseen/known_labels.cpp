#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "datasets/features/missing_labels.hpp"
#include "datasets/features/targets.hpp"
#include "datasets/tables/class_names.hpp"
#include "datasets/tables/numbers.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"
#include "datasets/unseen/listing.hpp"

namespace cleanfold::datasets {
namespace {

class LabelReader {
 public:
  LabelReader(const Table& table, const Roles& roles, bool ignore_missing, InferenceData& unseen,
              Problems& problems)
      : table_(table),
        ignore_missing_(ignore_missing),
        columns_(roles.labels()),
        samples_(unseen.data.samples),
        labelled_(unseen.labelled),
        bad_(problems, table.source(), "labels that cannot be used") {}

  void read_classes() {
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const int number = find(row, table_.cell(row, columns_[0]));
      labelled_[row] = number >= 0;
      samples_.labels[row] = std::max(number, 0);
    }
  }

  // As in training, an empty list means that no label applies. An entirely empty column means "unlabelled".
  void read_lists() {
    const std::size_t column = columns_[0];
    if (std::ranges::all_of(table_.column(column).cells, &std::string::empty)) return;
    const char separator = find_separator(table_, column).value_or('|');
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      const std::string_view cell = table_.cell(row, column);
      labelled_[row] = !is_missing_marker(cell);
      const bool one = std::ranges::count(samples_.classes, cell) > 0;
      for (const std::string& name : split_list(cell, one ? '|' : separator)) {
        if (const int number = find(row, name); number >= 0)
          samples_.targets[row * samples_.classes.size() + number] = 1;
      }
    }
  }

  void read_columns(std::vector<std::size_t> features) {
    // The features help to detect the decimal mark.
    features.insert(features.end(), columns_.begin(), columns_.end());
    const NumberColumns numbers(table_, features);
    const bool flags = samples_.task->has_several_labels;
    for (std::size_t row = 0; row < table_.rows(); ++row) {
      std::size_t known = 0;
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        const std::size_t column = columns_[i];
        const std::string_view cell = table_.cell(row, column);
        const auto value = flags ? read_flag(cell) : numbers.value(row, column);
        samples_.targets[row * columns_.size() + i] = value.value_or(ignore_missing_ ? NAN : 0);
        known += value ? 1 : 0;
        if (value || is_missing_number(cell) || (flags && ignore_missing_ && is_unknown_flag(cell))) continue;
        bad_.add(flags
                     ? fmt::format(
                           "{}: expected 1 or 0, yes or no, true or false, found {}; correct it, or empty it",
                           table_.where(row, column), in_quotes(cell))
                     : numbers.fault(row, column, "or empty it"));
      }
      labelled_[row] = ignore_missing_ ? known > 0 : known == columns_.size();
    }
  }

 private:
  // An unknown class name is reported only at its first occurrence.
  int find(std::size_t row, std::string_view name) {
    const auto [entry, is_new] = numbers_.try_emplace(std::string(name));
    if (!is_new) return entry->second;
    entry->second = class_named(samples_.classes, name);
    if (entry->second >= 0 || is_missing(name) || (ignore_missing_ && is_unknown_flag(name)))
      return entry->second;
    bad_.add(fmt::format(
        "{}: expected one of the run's classes ({}), found {}{}; correct it, or leave those samples "
        "out or without a label",
        table_.where(row, columns_[0]), list_some(samples_.classes), in_quotes(name),
        label_value(name) ? "" : did_you_mean(name, samples_.classes)));
    return -1;
  }

  const Table& table_;
  bool ignore_missing_;
  std::vector<std::size_t> columns_;
  tasks::Samples& samples_;
  std::vector<bool>& labelled_;
  ProblemList bad_;
  std::map<std::string, int> numbers_;
};

}  // namespace

void read_known_labels(const Table& table, const Roles& roles, bool ignore_missing, InferenceData& unseen,
                       Problems& problems) {
  tasks::Samples& samples = unseen.data.samples;
  const std::size_t width = samples.classes.size();
  unseen.labelled.resize(table.rows());
  if (samples.task->target == tasks::Target::one_class) samples.labels.resize(table.rows());
  if (samples.task->has_target_columns) samples.targets.resize(table.rows() * width);
  if (!roles.label) return;
  LabelReader reader(table, roles, ignore_missing, unseen, problems);
  const std::size_t columns = roles.labels().size();
  switch (samples.task->target) {
    case tasks::Target::mask:
      for (std::size_t row = 0; row < table.rows(); ++row)
        unseen.labelled[row] = !table.cell(row, *roles.label).empty();
      return;
    case tasks::Target::one_class:
      return reader.read_classes();
    case tasks::Target::label_set:
      if (columns == 1 && width > 1) return reader.read_lists();
      [[fallthrough]];
    case tasks::Target::numbers:
      if (columns == width) return reader.read_columns(roles.features);
      problems.error(fmt::format("{}: expected {} for each sample ({}), found {}; give them all, or none",
                                 table.where(*roles.label), count_of(width, "value"),
                                 list_some(samples.classes), columns));
  }
}

}  // namespace cleanfold::datasets
