#include "datasets/table.hpp"

#include <fmt/format.h>

#include "datasets/spelling.hpp"

namespace cleanfold {

Table::Table(std::string source, std::vector<std::string> names, std::string noun)
    : source_(std::move(source)), names_(std::move(names)), noun_(std::move(noun)) {}

void Table::add_row(const std::vector<std::string>& cells, std::size_t line) {
  for (std::size_t column = 0; column < names_.size(); ++column) {
    text_ += cells.at(column);
    starts_.push_back(text_.size());
  }
  lines_.push_back(line);
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  const std::size_t index = row * names_.size() + column;
  return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

Column Table::column(std::size_t column) const {
  Column result{.name = names_[column]};
  for (std::size_t row = 0; row < rows(); ++row) result.cells.emplace_back(cell(row, column));
  return result;
}

std::string Table::place(std::size_t row) const {
  return lines_[row] > 0 ? fmt::format("line {}", lines_[row]) : fmt::format("row {}", row);
}

std::string Table::where(std::size_t row, std::size_t column) const {
  if (lines_[row] == 0) return fmt::format("{}, row {}", where(column), row);
  return fmt::format("{}:{}: {} {}", source_, lines_[row], noun_, in_quotes(names_[column]));
}

std::string Table::where(std::size_t column) const {
  return fmt::format("{}: {} {}", source_, noun_, in_quotes(names_[column]));
}

}  // namespace cleanfold
