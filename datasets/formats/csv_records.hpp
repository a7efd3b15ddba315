#pragma once

#include <string>
#include <string_view>

#include "datasets/formats/records.hpp"

namespace cleanfold::datasets {

inline constexpr std::size_t max_columns = 1'000'000;

/// Splits text with "\n" line ends into records, quoted as in RFC 4180.
class CsvRecords {
 public:
  CsvRecords(std::string_view text, char delimiter, std::string_view source)
      : rest_(text), delimiter_(delimiter), source_(source) {}

  /// Reads the next record that is not blank, or returns false at the end. Throws InputError for a quote
  /// that is never closed and for too many cells.
  bool next(Record& record);

 private:
  std::string read_cell();
  std::string read_quoted();
  std::string_view read_to_delimiter();

  std::string_view rest_;
  char delimiter_;
  std::string_view source_;
  std::size_t line_ = 1;
};

}  // namespace cleanfold::datasets
