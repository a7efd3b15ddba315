#include "datasets/tables/features.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "datasets/formats/number.hpp"
#include "datasets/problem_list.hpp"
#include "datasets/spelling.hpp"

namespace cleanfold {
namespace {

class Features final : public SampleSource {
 public:
  Features(std::vector<float> values, std::size_t width)
      : values_(std::move(values)), layout_{.shape = {static_cast<std::int64_t>(width)}} {}

  bool sound() const override { return true; }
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

// The decimal marks seen in cells that can be read in only one way.
struct Marks {
  bool point = false;
  bool comma = false;

  bool any() const { return point || comma; }
};

struct Survey {
  Marks marks;
  std::size_t numbers = 0;
  std::size_t texts = 0;
  std::size_t first_text = 0;
};

NumberReadings read_feature(std::string_view cell) {
  const NumberReadings readings = read_number(cell);
  if (readings.with_point || readings.with_comma) return readings;
  const std::string word = lower(cell);
  if (word == "true") return {1.0, 1.0};
  return word == "false" ? NumberReadings{0.0, 0.0} : readings;
}

Survey survey_column(const Table& table, std::size_t column) {
  Survey survey;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    const auto [point, comma] = read_feature(cell);
    survey.marks.point |= point && !comma;
    survey.marks.comma |= comma && !point;
    if (point || comma) {
      ++survey.numbers;
    } else if (!cell.empty() && !is_missing_marker(cell) && survey.texts++ == 0) {
      survey.first_text = row;
    }
  }
  return survey;
}

// Settles "1,234" and "1.234" by the other cells. A lone point is never taken to mark thousands: a column
// that was typed with both marks would be misread a thousandfold.
std::optional<double> settle(std::string_view cell, const NumberReadings& readings, Marks marks,
                             char delimiter) {
  if (!readings.ambiguous()) return readings.with_point ? readings.with_point : readings.with_comma;
  if (cell.find('.') != std::string_view::npos) return marks.comma ? std::nullopt : readings.with_point;
  if (!marks.point && (marks.comma || delimiter == ';')) return readings.with_comma;
  if (marks.point && !marks.comma && delimiter != ';') return readings.with_point;
  return std::nullopt;
}

std::string describe_text_column(const Table& table, std::size_t column, std::size_t row) {
  const std::string name = in_quotes(table.names()[column]);
  std::string remedy = fmt::format(
      "code it as numbers, leave it out with data.ignore = [{}], or make it data.group "
      "or data.id",
      name);
  if (names_an_identifier(table.names()[column])) {
    const auto cells = table.column(column).cells;
    const bool repeats = std::set(cells.begin(), cells.end()).size() < cells.size();
    remedy = fmt::format(
        repeats ? fmt::runtime("if it names the patient, set data.group = {0}, else data.ignore = [{0}]")
                : fmt::runtime("set data.id = {0} if it names the sample, data.group = {0} if it "
                               "names the patient, else data.ignore = [{0}]"),
        name);
  }
  return fmt::format("{}: expected a number, found text such as {}; {}", table.where(row, column),
                     in_quotes(table.cell(row, column)), remedy);
}

// Why a cell has no finite value.
std::string describe_cell(std::string_view cell, const NumberReadings& readings,
                          std::optional<double> value) {
  constexpr std::string_view or_ignore = "remove the row, or list the column in data.ignore";
  if (cell.empty()) return fmt::format("expected a number, found an empty cell; fill it in, {}", or_ignore);
  if (value) {
    return fmt::format("expected a finite number, found {}{}; correct it, {}", in_quotes(cell),
                       std::isfinite(*value) ? ", which is beyond float32 (3.4e38)" : "", or_ignore);
  }
  if (readings.ambiguous()) {
    return fmt::format(
        "{} is {} with a decimal point and {} with a decimal comma; save the file with one decimal "
        "mark and no thousands separators",
        in_quotes(cell), *readings.with_point, *readings.with_comma);
  }
  return fmt::format("expected a number, found {}; correct it, {}", in_quotes(cell), or_ignore);
}

}  // namespace

std::unique_ptr<SampleSource> open_features(const Table& table, const std::vector<std::size_t>& columns,
                                            char delimiter, Problems& problems) {
  std::vector<Survey> surveys;
  Marks table_marks;
  for (const std::size_t column : columns) {
    const Marks marks = surveys.emplace_back(survey_column(table, column)).marks;
    table_marks = {table_marks.point || marks.point, table_marks.comma || marks.comma};
  }

  ProblemList bad_columns(problems, table.source(), "columns that hold no numbers");
  ProblemList missing(problems, table.source(), "empty cells");
  ProblemList bad_cells(problems, table.source(), "cells that are not finite numbers");
  std::vector<float> values(table.rows() * columns.size());
  for (std::size_t feature = 0; feature < columns.size(); ++feature) {
    const std::size_t column = columns[feature];
    const Survey& survey = surveys[feature];
    if (survey.texts > survey.numbers) {
      bad_columns.add([&] { return describe_text_column(table, column, survey.first_text); });
      continue;
    }
    if (survey.numbers == 0) {
      bad_columns.add(table.where(column) +
                      ": expected numbers, found only empty cells; list it in data.ignore");
      continue;
    }
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::string_view cell = table.cell(row, column);
      const NumberReadings readings = read_feature(cell);
      const auto value = settle(cell, readings, survey.marks.any() ? survey.marks : table_marks, delimiter);
      if (value && fits_float32(*value)) {
        values[row * columns.size() + feature] = static_cast<float>(*value) + 0.0F;  // -0 hashes as 0
      } else {
        (cell.empty() ? missing : bad_cells).add([&] {
          return table.where(row, column) + ": " + describe_cell(cell, readings, value);
        });
      }
    }
  }
  if (!bad_columns.empty() || !missing.empty() || !bad_cells.empty()) return nullptr;
  return std::make_unique<Features>(std::move(values), columns.size());
}

}  // namespace cleanfold
