#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/problems.hpp"
#include "datasets/tables/table.hpp"

namespace cleanfold::datasets {

// Turns the rows of a CSV file or a worksheet into a Table.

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
  std::size_t agreeing_records = 0;  // records with as many cells as the header, if it has more than one
};

/// Finds the header among the first 100 records: the first record that has the most `expected` names. If none
/// has any, the first that is not a title: it must fill more than half the median number of cells.
HeaderLine find_header(const NextRecord& next, const std::vector<std::string>& expected);

struct TableFile {
  Table table;
  std::vector<std::string> notes;
};

/// A record of the wrong length is an error in `problems` and is left out. Without a `delimiter`, as in a
/// worksheet, a record may end early. Throws InputError if there is no record.
TableFile collect_records(const NextRecord& next, std::size_t header_line, std::optional<char> delimiter,
                          const std::string& source, Problems& problems);

}  // namespace cleanfold::datasets
