#include "datasets/features/features.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "datasets/tables/categories.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

class Features final : public SampleSource {
 public:
  Features(std::vector<float> values, std::size_t width)
      : values_(std::move(values)), layout_{.shape = {static_cast<std::int64_t>(width)}} {}

  bool is_valid() const override { return true; }
  const SampleLayout& layout() const override { return layout_; }
  std::string fingerprint() const override { return hash_bytes(bytes()); }

  void decode(SampleSink& sink) const override {
    const std::size_t size = layout_.bytes();
    for (std::size_t row = 0; row * size < bytes().size(); ++row)
      sink.put(row, bytes().substr(row * size, size));
  }

 private:
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(values_.data()), values_.size() * sizeof(float)};
  }

  std::vector<float> values_;
  SampleLayout layout_;
};

using Values = std::vector<float>;

Values read_numbers(const Table& table, const NumberColumns& numbers, std::size_t column,
                    std::string_view remedy, ProblemList& bad_cells) {
  Values values(table.rows(), NAN);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (const auto value = numbers.value(row, column)) {
      values[row] = static_cast<float>(*value);
    } else if (!is_missing_number(table.cell(row, column))) {
      bad_cells.add([&] { return numbers.fault(row, column, remedy); });
    }
  }
  return values;
}

Values read_codes(const Table& table, std::size_t column, std::vector<std::string>& categories) {
  std::map<std::string, std::size_t> code_of;
  for (const std::string& name : categories) code_of.emplace(normalize_spelling(name), code_of.size());
  Values codes(table.rows(), NAN);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_missing(cell)) continue;
    const auto [entry, is_new] = code_of.emplace(normalize_spelling(cell), categories.size());
    if (is_new) categories.emplace_back(cell);
    codes[row] = static_cast<float>(entry->second);
  }
  return codes;
}

double pairs_among(std::size_t count) {
  return static_cast<double>(count) * (static_cast<double>(count) - 1) / 2;
}

// The share of all pairs of rows that agree in this column.
double agreement(Values values) {
  const double all = pairs_among(values.size());
  double equal = pairs_among(std::erase_if(values, [](float value) { return std::isnan(value); }));
  std::ranges::sort(values);
  for (auto run = values.begin(); run != values.end();) {
    const auto end = std::upper_bound(run, values.end(), *run);
    equal += pairs_among(end - run);
    run = end;
  }
  return all > 0 ? equal / all : 0;
}

// Files are often sorted by label, so a running number leaks the label.
void warn_of_numeric_id(const Table& table, std::size_t column, const Values& values, Problems& problems) {
  const std::string& name = table.names()[column];
  const std::string small = lower(name);
  const bool named_so =
      small == "id" || small.ends_with("_id") || small.ends_with(" id") || name.ends_with("ID");
  const bool counts_rows = values.size() >= 20 && std::ranges::adjacent_find(values, [](float a, float b) {
                                                    return b != a + 1;
                                                  }) == values.end();
  if (!counts_rows && (!named_so || agreement(values) > 0)) return;
  problems.warn(
      fmt::format("{}: it looks like an id but is trained on; set data.id = {}, or list it in data.features "
                  "if it is a feature",
                  table.where(column), in_quotes(name)));
}

// Exports often have the diagnosis both as a code and in words.
void warn_of_restated_label(const Table& table, std::size_t column, std::size_t label, Problems& problems) {
  constexpr std::size_t telling_repeats = 20;  // with fewer repeats, a match may be chance
  std::map<std::string_view, std::string_view> label_of;
  std::set<std::string_view> labels;
  std::size_t rows = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view own = table.cell(row, label);
    if (own.empty()) continue;
    if (label_of.emplace(table.cell(row, column), own).first->second != own) return;
    labels.insert(own);
    ++rows;
  }
  if (labels.size() < 2 || rows < label_of.size() + telling_repeats) return;
  problems.warn(
      fmt::format("{}: it gives the label away in every row, which inflates the score; list it in "
                  "data.ignore, or in "
                  "data.features if it is known before the label is",
                  table.where(column)));
}

void note_features(const Values& values, Dataset& dataset) {
  const std::vector<tasks::Feature>& features = dataset.features;
  std::vector<std::size_t> gaps(features.size());
  for (std::size_t i = 0; i < values.size(); ++i) gaps[i % gaps.size()] += std::isnan(values[i]) ? 1 : 0;
  std::vector<std::string> coded;
  std::vector<std::string> filled;
  for (std::size_t i = 0; i < features.size(); ++i) {
    const std::string name = in_quotes(features[i].name);
    if (!features[i].categories.empty())
      coded.push_back(fmt::format("{} ({})", name, list_some(features[i].categories, 5)));
    if (gaps[i] > 0) filled.push_back(fmt::format("{} in {}", gaps[i], name));
  }
  if (!coded.empty())
    dataset.notes.push_back(fmt::format("Text is taken as categories in {}.", list_some(coded, 12)));
  if (filled.empty()) return;
  dataset.notes.push_back(fmt::format(
      "Missing values, such as empty cells and NA, are filled in from each fold's training part: {}.",
      list_some(filled, 12)));
}

}  // namespace

std::unique_ptr<SampleSource> open_features(const Table& table, const Roles& roles,
                                            const settings::Settings::Data& data, Dataset& dataset,
                                            Problems& problems) {
  const std::size_t width = roles.features.size();
  const bool listed = !data.features.empty();
  const NumberColumns numbers(table, roles.features);
  ProblemList bad_columns(problems, table.source(), "columns that hold neither numbers nor categories");
  ProblemList bad_cells(problems, table.source(), "cells that are not finite numbers");
  Values all(table.rows() * width);
  dataset.chance_pairs = pairs_among(table.rows());
  for (std::size_t feature = 0; feature < width; ++feature) {
    const std::size_t column = roles.features[feature];
    dataset.features.push_back({.name = table.names()[column]});
    Values values;
    if (holds_text(table, column, numbers.survey(column))) {
      auto categories = read_categories(table, column, listed, bad_columns, problems);
      if (!categories) continue;
      dataset.features.back().categories = std::move(categories->names);
      values = std::move(categories->codes);
    } else if (numbers.survey(column).numbers == 0) {
      bad_columns.add(table.where(column) +
                      ": expected numbers or categories, found only empty cells; list it in data.ignore");
    } else {
      values = read_numbers(table, numbers, column,
                            "empty it to have it filled in, or list the column in data.ignore", bad_cells);
      if (!listed) warn_of_numeric_id(table, column, values, problems);
    }
    if (!listed && roles.label) warn_of_restated_label(table, column, *roles.label, problems);
    for (std::size_t row = 0; row < values.size(); ++row) all[row * width + feature] = values[row];
    if (dataset.chance_pairs > 1e-6) dataset.chance_pairs *= agreement(std::move(values));
  }
  if (!bad_columns.empty() || !bad_cells.empty()) return nullptr;
  note_features(all, dataset);
  return std::make_unique<Features>(std::move(all), width);
}

std::vector<std::size_t> find_trained_columns(const Table& table, const std::vector<tasks::Feature>& trained,
                                              Problems& problems) {
  ProblemList missing(problems, table.source(), "features without a column");
  std::vector<std::size_t> columns;
  for (const tasks::Feature& feature : trained) {
    Problems absent;
    if (const auto column = find_column(table, feature.name, "", absent)) {
      columns.push_back(*column);
      continue;
    }
    missing.add([&] {
      return fmt::format(
          "{}: expected one column {}{}, which the run was trained on; give a table that has it, with empty "
          "cells if it is not known",
          table.source(), in_quotes(feature.name), did_you_mean(feature.name, table.names()));
    });
  }
  return missing.empty() ? columns : std::vector<std::size_t>();
}

std::unique_ptr<SampleSource> open_features_like(const Table& table, const Roles& roles,
                                                 const std::vector<tasks::Feature>& trained, Dataset& dataset,
                                                 Problems& problems) {
  const std::size_t width = trained.size();
  const NumberColumns numbers(table, roles.features);
  ProblemList bad_cells(problems, table.source(), "cells that are not finite numbers");
  Values all(table.rows() * width);
  std::vector<std::string> unknown;
  std::vector<std::string> gaps;
  dataset.features = trained;
  for (std::size_t feature = 0; feature < width; ++feature) {
    const std::size_t column = roles.features[feature];
    auto& [name, categories] = dataset.features[feature];
    const Values values = categories.empty() ? read_numbers(table, numbers, column,
                                                            "or empty it to have it filled in", bad_cells)
                                             : read_codes(table, column, categories);
    for (std::size_t row = 0; row < values.size(); ++row) all[row * width + feature] = values[row];
    for (std::size_t code = trained[feature].categories.size(); code < categories.size(); ++code)
      unknown.push_back(in_quotes(categories[code]) + " in " + in_quotes(name));
    const auto empty = std::ranges::count_if(values, [](float value) { return std::isnan(value); });
    if (empty > 0) gaps.push_back(fmt::format("{} of {} in {}", empty, values.size(), in_quotes(name)));
  }
  if (!bad_cells.empty()) return nullptr;
  if (!unknown.empty()) {
    dataset.notes.push_back(
        fmt::format("In {}, categories that the run has not seen count as none of its own: {}.",
                    table.source(), list_some(unknown)));
  }
  if (!gaps.empty()) {
    dataset.notes.push_back(
        fmt::format("In {}, missing values are filled in as each fold did in training: {}.", table.source(),
                    list_some(gaps)));
  }
  return std::make_unique<Features>(std::move(all), width);
}

}  // namespace cleanfold::datasets
