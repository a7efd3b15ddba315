#include "datasets/tables/path_pattern.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "datasets/tables/columns.hpp"

namespace cleanfold::datasets {
namespace {

struct Placeholder {
  std::string before, column;
  std::size_t digits = 0;
};

struct Pattern {
  std::vector<Placeholder> placeholders;
  std::string after;
};

Placeholder parse_placeholder(std::string_view before, std::string_view inside) {
  const std::size_t colon = inside.rfind(":0");
  std::string_view width = colon == std::string_view::npos ? "" : inside.substr(colon + 2);
  if (width.ends_with('d')) width.remove_suffix(1);  // "03d", as in Python
  if (width.empty() || width.size() > 2 || !std::ranges::all_of(width, is_digit))
    return {std::string(before), std::string(inside)};
  return {std::string(before), std::string(inside.substr(0, colon)), std::stoul(std::string(width))};
}

Pattern parse(std::string_view text) {
  Pattern pattern;
  for (;;) {
    const std::size_t open = text.find('{');
    const std::size_t close = text.find('}', open);
    if (close == std::string_view::npos) break;
    pattern.placeholders.push_back(
        parse_placeholder(text.substr(0, open), text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
  pattern.after = text;
  return pattern;
}

// pandas writes 7.0 for 7 in a column with missing values.
std::string padded(std::string_view cell, std::size_t digits) {
  if (digits > 0 && cell.ends_with(".0")) cell.remove_suffix(2);
  return std::string(digits - std::min(digits, cell.size()), '0').append(cell);
}

}  // namespace

std::vector<std::string> columns_named_by(const std::string& name) {
  std::vector<std::string> names;
  for (const Placeholder& placeholder : parse(name).placeholders) names.push_back(placeholder.column);
  return names.empty() ? std::vector{name} : names;
}

bool add_path_column(Table& table, const std::string& name, std::string_view key, Problems& problems) {
  const Pattern pattern = parse(name);
  if (pattern.placeholders.empty() || std::ranges::count(table.names(), name) > 0) return true;
  tasks::Column paths{name, std::vector<std::string>(table.rows())};
  std::vector<bool> incomplete(table.rows());
  for (const Placeholder& placeholder : pattern.placeholders) {
    const auto column = find_column(table, placeholder.column, key, problems);
    if (!column) return false;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      paths.cells[row] += placeholder.before + padded(table.cell(row, *column), placeholder.digits);
      if (table.cell(row, *column).empty()) incomplete[row] = true;
    }
  }
  for (std::size_t row = 0; row < table.rows(); ++row)
    paths.cells[row] = incomplete[row] ? "" : paths.cells[row] + pattern.after;
  table = table.with_column(paths);
  return true;
}

}  // namespace cleanfold::datasets
