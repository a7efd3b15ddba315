#pragma once

#include "base/files.hpp"
#include "datasets/formats/records.hpp"

namespace cleanfold::datasets {

struct TableOptions {
  std::string encoding = "utf-8";     // of a CSV file
  std::string sheet;                  // of a workbook; may be empty if it has one sheet
  std::vector<std::string> expected;  // column names, which help to find the header
};

bool is_workbook(const fs::path& file);

/// Reads a CSV file or a sheet of an .xlsx workbook. Errors are reported as by collect_records().
TableFile read_table(const fs::path& file, const TableOptions& options, Problems& problems);

}  // namespace cleanfold::datasets
