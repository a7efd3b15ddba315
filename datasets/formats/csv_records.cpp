#include "datasets/formats/csv_records.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/problems.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {

bool CsvRecords::next(Record& record) {
  while (!rest_.empty()) {
    record.line = line_;
    record.cells.clear();
    for (bool more = true; more;) {
      if (record.cells.size() == max_columns) {
        throw InputError(
            fmt::format("{}:{}: more than {} columns, which is the limit; save the data as an .npz file",
                        source_, record.line, max_columns));
      }
      record.cells.push_back(read_cell());
      more = rest_.starts_with(delimiter_);
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    ++line_;
    if (record.width() > 0) return true;
  }
  return false;
}

std::string CsvRecords::read_cell() {
  while (rest_.starts_with(' ') && delimiter_ != ' ') rest_.remove_prefix(1);
  if (rest_.starts_with("=\"")) rest_.remove_prefix(1);  // exports write ="007" so that Excel keeps the zeros
  return rest_.starts_with('"') ? read_quoted() : std::string(strip(read_to_delimiter()));
}

std::string CsvRecords::read_quoted() {
  std::string cell;
  bool closed = true;
  while (closed && rest_.starts_with('"')) {
    const std::size_t end = rest_.find('"', 1);
    closed = end != std::string_view::npos;
    if (!closed) break;
    cell += rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    if (rest_.starts_with('"')) cell += '"';
  }
  const std::size_t lines = std::ranges::count(cell, '\n');
  const std::string_view after = read_to_delimiter();
  // Refuse text after a multi-line quote: a stray quote closed by a later row's would hide the rows between.
  if (!closed || (lines > 0 && !strip(after).empty())) {
    throw InputError(
        fmt::format("{}:{}: a cell opens with a quote that is never closed; close it, and write a "
                    "quote inside a quoted cell twice",
                    source_, line_));
  }
  line_ += lines;
  cell += after;
  return std::string(strip(cell));
}

std::string_view CsvRecords::read_to_delimiter() {
  const auto end = std::ranges::find_if(rest_, [&](char c) { return c == delimiter_ || c == '\n'; });
  const std::string_view text(rest_.begin(), end);
  rest_.remove_prefix(text.size());
  return text;
}

}  // namespace cleanfold::datasets
