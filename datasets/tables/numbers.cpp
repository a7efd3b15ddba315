#include "datasets/tables/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "datasets/tables/cell_number.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

NumberReadings read_cell(std::string_view cell) {
  const NumberReadings readings = read_number(cell);
  if (readings.with_point || readings.with_comma) return readings;
  const std::string word = lower(cell);
  if (word == "true") return {1.0, 1.0};
  return word == "false" ? NumberReadings{0.0, 0.0} : readings;
}

// Such as "<5", ">= 90" or "90+".
bool is_limit(std::string_view cell) {
  if (cell.ends_with('+')) return is_number(cell.substr(0, cell.size() - 1));
  const std::size_t number = cell.find_first_not_of("<>=\u2264\u2265 ");
  return number != 0 && number != cell.npos && is_number(cell.substr(number));
}

ColumnStats survey_column(const Table& table, std::size_t column) {
  ColumnStats survey;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_missing_number(cell)) continue;
    const auto [point, comma] = read_cell(cell);
    survey.marks.point |= point && !comma;
    survey.marks.comma |= comma && !point;
    ++(point || comma ? survey.numbers : survey.texts);
  }
  return survey;
}

}  // namespace

bool is_missing(std::string_view cell) {
  return cell.empty() || ((cell[0] < '0' || cell[0] > '9') && is_missing_marker(cell));
}

bool is_missing_number(std::string_view cell) {
  if (!cell.empty() && cell.back() >= '0' && cell.back() <= '9') return false;
  constexpr std::array<std::string_view, 8> markers{"-", "--",   "\u2013", "\u2014",
                                                    ".", "none", "n.a.",   "-nan"};
  return is_missing(cell) || std::ranges::find(markers, lower(cell)) != markers.end();
}

bool is_number(std::string_view cell) {
  const auto [point, comma] = read_cell(cell);
  return point || comma;
}

NumberColumns::NumberColumns(const Table& table, const std::vector<std::size_t>& columns)
    : table_(table), surveys_(table.names().size()) {
  for (const std::size_t column : columns) {
    const ColumnStats& survey = surveys_[column] = survey_column(table, column);
    if (survey.texts >= survey.numbers) continue;
    marks_ = {marks_.point || survey.marks.point, marks_.comma || survey.marks.comma};
  }
}

// A single point is never read as a thousands separator: a column typed with both decimal marks would then be
// wrong by a factor of 1000.
std::optional<double> NumberColumns::settle(std::size_t row, std::size_t column) const {
  const std::string_view cell = table_.cell(row, column);
  const NumberReadings readings = read_cell(cell);
  if (!readings.ambiguous()) return readings.with_point ? readings.with_point : readings.with_comma;
  const Marks marks = surveys_[column].marks.any() ? surveys_[column].marks : marks_;
  const bool semicolons = table_.delimiter() == ';';
  if (cell.find('.') != std::string_view::npos) return marks.comma ? std::nullopt : readings.with_point;
  if (!marks.point && (marks.comma || semicolons)) return readings.with_comma;
  if (marks.point && !marks.comma && !semicolons) return readings.with_point;
  return std::nullopt;
}

std::optional<double> NumberColumns::value(std::size_t row, std::size_t column) const {
  const auto number = settle(row, column);
  if (!number || !fits_float32(*number)) return std::nullopt;
  return *number + 0.0;  // turns -0 into 0
}

std::string NumberColumns::fault(std::size_t row, std::size_t column, std::string_view remedy) const {
  const std::string_view cell = table_.cell(row, column);
  const std::string where = table_.where(row, column);
  if (cell.empty())
    return fmt::format("{}: expected a number, found an empty cell; fill it in, {}", where, remedy);
  if (const auto number = settle(row, column)) {
    return fmt::format("{}: expected a finite number, found {}{}; correct it, {}", where, in_quotes(cell),
                       std::isfinite(*number) ? ", which is beyond float32 (3.4e38)" : "", remedy);
  }
  if (const NumberReadings readings = read_cell(cell); readings.ambiguous()) {
    return fmt::format(
        "{}: {} is {} with a decimal point and {} with a decimal comma; save the file with one decimal "
        "mark and no thousands separators",
        where, in_quotes(cell), readings.with_point.value_or(0), readings.with_comma.value_or(0));
  }
  if (is_limit(cell)) {
    return fmt::format(
        "{}: expected a number, found the limit {}; replace all such cells by one number at or beyond it",
        where, in_quotes(cell));
  }
  return fmt::format("{}: expected a number, found {}; correct it, {}", where, in_quotes(cell), remedy);
}

}  // namespace cleanfold::datasets
