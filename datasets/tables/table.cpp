#include "datasets/tables/table.hpp"

#include <fmt/format.h>

#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {

Table::Table(std::string source, std::vector<std::string> names, std::string noun, char delimiter)
    : source_(std::move(source)), names_(std::move(names)), noun_(std::move(noun)), delimiter_(delimiter) {}

void Table::add_row(const std::vector<std::string>& cells, std::size_t line) {
  for (std::size_t column = 0; column < names_.size(); ++column) {
    text_ += cells.at(column);
    starts_.push_back(text_.size());
  }
  has_lines_ = line > 0;
  places_.push_back(has_lines_ ? line : rows());
}

std::string_view Table::cell(std::size_t row, std::size_t column) const {
  const std::size_t index = row * names_.size() + column;
  return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
}

tasks::Column Table::column(std::size_t column) const {
  tasks::Column result{.name = names_[column]};
  for (std::size_t row = 0; row < rows(); ++row) result.cells.emplace_back(cell(row, column));
  return result;
}

Table Table::select(const std::vector<int>& rows) const {
  Table part(source_, names_, noun_, delimiter_);
  part.has_lines_ = has_lines_;
  for (const int row : rows) {
    for (std::size_t column = 0; column < names_.size(); ++column) {
      part.text_ += cell(row, column);
      part.starts_.push_back(part.text_.size());
    }
    part.places_.push_back(places_[row]);
    part.original_rows_.push_back(original_row(row));
  }
  part.left_out_ = original_rows() - rows.size();
  return part;
}

Table Table::with_column(const tasks::Column& added) const {
  Table wider(source_, names_, noun_, delimiter_);
  wider.names_.push_back(added.name);
  wider.places_ = places_;
  wider.original_rows_ = original_rows_;
  wider.left_out_ = left_out_;
  wider.has_lines_ = has_lines_;
  for (std::size_t row = 0; row < rows(); ++row) {
    for (std::size_t column = 0; column <= names_.size(); ++column) {
      wider.text_ += column < names_.size() ? cell(row, column) : added.cells.at(row);
      wider.starts_.push_back(wider.text_.size());
    }
  }
  return wider;
}

std::string Table::place(std::size_t row) const {
  return fmt::format("{} {}", has_lines_ ? "line" : "row", places_[row]);
}

std::string Table::where(std::size_t row, std::size_t column) const {
  if (!has_lines_) return fmt::format("{}, {}", where(column), place(row));
  return fmt::format("{}:{}: {} {}", source_, places_[row], noun_, in_quotes(names_[column]));
}

std::string Table::where(std::size_t column) const {
  return fmt::format("{}: {} {}", source_, noun_, in_quotes(names_[column]));
}

}  // namespace cleanfold::datasets
