#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold {

// What CSV files and worksheets share: the way from their rows to a table.

struct Record {
  std::size_t line = 0;            // where it starts, from 1
  std::vector<std::string> cells;  // without the spaces around them

  /// The number of cells up to the last that is not empty.
  std::size_t width() const;
};

/// Reads the next record that is not blank, or returns false at the end.
using NextRecord = std::function<bool(Record&)>;

struct HeaderLine {
  std::size_t line = 0;
  std::size_t expected_names = 0;
  std::size_t agreeing_records = 0;  // that have as many cells, if that is more than one
};

/// Of the first hundred records, the first with most of the `expected` names, else the first that is no short
/// title.
HeaderLine find_header(const NextRecord& next, const std::vector<std::string>& expected);

struct TableFile {
  Table table;
  std::vector<std::string> notes;
};

/// A record of the wrong length is an error in `problems` and is left out. Without a `delimiter`, as in a
/// worksheet, a record may end early. Throws InputError if there is no record.
TableFile collect_records(const NextRecord& next, std::size_t header_line, std::optional<char> delimiter,
                          const std::string& source, Problems& problems);

}  // namespace cleanfold
