#include "datasets/tables/cell_number.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <string>

namespace cleanfold::datasets {
namespace {

constexpr std::size_t longest_number = 400;  // enough for any double written without an exponent

std::optional<double> read_plain(std::string_view text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (end != last || error == std::errc::invalid_argument) return std::nullopt;
  if (error == std::errc()) return value;
  const bool tiny = text.find("e-") != std::string_view::npos || text.find("E-") != std::string_view::npos;
  return std::copysign(tiny ? 0.0 : HUGE_VAL, text[0] == '-' ? -1.0 : 1.0);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

// Removes the thousands separators. Returns false if they do not separate groups of three digits.
bool remove_grouping(std::string& text, char decimal, char separator) {
  const std::size_t start = text.starts_with('-') ? 1 : 0;
  const std::size_t end = std::min(text.find(decimal), text.size());
  const std::size_t first = text.find(separator);
  if (first == std::string::npos) return true;
  if (first >= end || first == start || first > start + 3 || text[start] == '0' || (end - first) % 4 != 0) {
    return false;
  }
  for (std::size_t i = first; i < end; ++i) {
    if ((i - first) % 4 == 0 ? text[i] != separator : text[i] < '0' || text[i] > '9') return false;
  }
  if (text.find(separator, end) != std::string::npos) return false;
  std::erase(text, separator);
  return true;
}

std::optional<double> read_with(std::string text, char decimal, char other_mark) {
  const bool spaced = text.find(' ') != std::string::npos;
  if (spaced && text.find(other_mark) != std::string::npos) return std::nullopt;
  if (!remove_grouping(text, decimal, spaced ? ' ' : other_mark)) return std::nullopt;
  std::ranges::replace(text, decimal, '.');
  return read_plain(text);
}

}  // namespace

NumberReadings read_number(std::string_view cell) {
  if (cell.empty() || cell.size() > longest_number) return {};
  // Fast path for plain numbers. A point can be a thousands separator only if exactly three digits follow it.
  if (const auto value = read_plain(cell)) {
    const std::size_t point = cell.find('.');
    if (point == std::string_view::npos) return {value, value};
    if (point + 4 != cell.size()) return {value, std::nullopt};
  }
  std::string text(cell.starts_with('+') && !cell.starts_with("+-") ? cell.substr(1) : cell);
  replace_all(text, "\u2212", "-");
  for (const char* separator : {"\u00a0", "\u202f", "\u2009", "\u2019", "'"})
    replace_all(text, separator, " ");
  return {read_with(text, '.', ','), read_with(text, ',', '.')};
}

}  // namespace cleanfold::datasets
