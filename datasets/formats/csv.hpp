#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"
#include "base/problems.hpp"
#include "datasets/table.hpp"

namespace cleanfold {

struct CsvFile {
  Table table;
  std::vector<std::string> notes;
};

/// Reads a table as people save them: the encoding, the delimiter and the header's line are found out, and
/// the names of `expected` columns settle any doubt about the last two. A row of the wrong length is an
/// error in `problems` and is left out. Throws InputError if there is no table at all.
CsvFile parse_csv(std::string_view bytes, const std::string& source, const std::vector<std::string>& expected,
                  Problems& problems);
CsvFile read_csv(const fs::path& file, const std::vector<std::string>& expected, Problems& problems);

}  // namespace cleanfold
