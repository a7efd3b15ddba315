#pragma once

#include "base/files.hpp"
#include "datasets/formats/records.hpp"

namespace cleanfold {

struct TableOptions {
  std::string encoding = "utf-8";     // of a CSV file
  std::string sheet;                  // of a workbook; empty for its only one
  std::vector<std::string> expected;  // names of columns, which settle any doubt about the header
};

bool is_workbook(const fs::path& file);

/// A CSV file or a sheet of an .xlsx workbook. Faults are reported as by collect_records().
TableFile read_table(const fs::path& file, const TableOptions& options, Problems& problems);

}  // namespace cleanfold
