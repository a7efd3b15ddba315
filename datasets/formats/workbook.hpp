#pragma once

#include <memory>

#include "base/files.hpp"
#include "datasets/formats/records.hpp"

namespace cleanfold::datasets {

struct Worksheet {
  std::vector<Record> records;  // the rows that are not blank
  std::size_t hidden_rows = 0;  // how many of the records are hidden
};

/// An .xlsx file. Every fault of it is an InputError that names it.
///
/// It is read with libzip and pugixml. FreeXL 2.0 gives 0 for a formula's text and for #N/A, and nothing for
/// inline text.
class Workbook {
 public:
  explicit Workbook(const fs::path& file);
  ~Workbook();

  std::string source() const;
  std::vector<std::string> sheets() const;
  /// The sheets that are visible and not empty, the largest first.
  std::vector<std::string> filled_sheets() const;
  /// The cells' values, ignoring their display formats: a number in its shortest form, and a date as its
  /// serial number of days. A cell that is merged over several rows is repeated in each row.
  Worksheet read(const std::string& sheet) const;

 private:
  class Contents;
  std::unique_ptr<Contents> contents_;
};

}  // namespace cleanfold::datasets
