#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tasks/samples.hpp"

namespace cleanfold::datasets {

/// Rows of text cells under named columns. Each cell knows its location in the source, for messages. Every
/// data layout is read into a Table, with a row for each sample.
class Table {
 public:
  /// `noun` is the word for a column in messages: "column" or "array". A file's `delimiter` hints at its
  /// decimal mark.
  Table(std::string source, std::vector<std::string> names, std::string noun = "column",
        char delimiter = ',');

  /// Takes the first names().size() cells. `line` counts from 1; it is 0 if the source has no lines.
  void add_row(const std::vector<std::string>& cells, std::size_t line = 0);

  const std::string& source() const { return source_; }
  const std::string& noun() const { return noun_; }
  const std::vector<std::string>& names() const { return names_; }
  char delimiter() const { return delimiter_; }
  std::size_t rows() const { return places_.size(); }
  std::string_view cell(std::size_t row, std::size_t column) const;
  tasks::Column column(std::size_t column) const;
  /// A table of only these rows. Messages still give their locations in the source.
  Table select(const std::vector<int>& rows) const;
  /// The index that a row had before any select(), and the number of rows then.
  std::size_t original_row(std::size_t row) const {
    return original_rows_.empty() ? row : original_rows_[row];
  }
  std::size_t original_rows() const { return rows() + left_out_; }
  /// A copy with `added` as its last column, which must have a cell for each row.
  Table with_column(const tasks::Column& added) const;

  /// `line 41`, or without lines `row 39`.
  std::string place(std::size_t row) const;
  /// `cases.csv:41: column "image"`.
  std::string where(std::size_t row, std::size_t column) const;
  /// `cases.csv: column "image"`.
  std::string where(std::size_t column) const;

 private:
  std::string source_;
  std::vector<std::string> names_;
  std::string noun_;
  char delimiter_;
  std::string text_;  // all cells end to end: a string for each would take four times the memory
  std::vector<std::size_t> starts_{0};
  std::vector<std::size_t> places_;  // each row's line in the source, or its row if there are no lines
  std::vector<std::size_t> original_rows_;
  std::size_t left_out_ = 0;
  bool has_lines_ = false;
};

}  // namespace cleanfold::datasets
