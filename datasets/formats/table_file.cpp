#include "datasets/formats/table_file.hpp"

#include <fmt/format.h>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "datasets/formats/csv.hpp"
#include "datasets/formats/workbook.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::int64_t max_file_bytes = 4'000'000'000;

TableFile read_csv(const fs::path& file, const TableOptions& options, Problems& problems) {
  const std::string source = display_path(file);
  const auto size = static_cast<std::int64_t>(fs::file_size(file));
  if (size > max_file_bytes) {
    throw InputError(fmt::format("{}: {} is over the limit of {} for a table; save the data as an .npz file",
                                 source, format_bytes(size), format_bytes(max_file_bytes)));
  }
  constexpr std::string_view remedy =
      R"(save it as "CSV UTF-8", or set data.encoding to the one that it has, such as "windows-1252" )"
      R"((Western Europe), "windows-1251" (Cyrillic), "gbk" (Chinese) or "utf-16le")";
  return parse_csv(to_utf8(MappedFile(file).bytes(), source, options.encoding, remedy), source,
                   options.expected, problems);
}

std::string choose_sheet(const Workbook& book, const std::string& wanted) {
  const std::vector<std::string> names = wanted.empty() ? book.filled_sheets() : book.sheets();
  if (names.empty()) throw InputError(book.source() + ": the workbook is empty; expected a header and rows");
  if (wanted.empty() && names.size() == 1) return names.front();
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    if (normalize_spelling(name) == normalize_spelling(wanted) && !wanted.empty()) return name;
    quoted.push_back(in_quotes(name));
  }
  throw InputError(fmt::format("{}: {}; set data.sheet to one of {}", book.source(),
                               wanted.empty() ? "it has " + count_of(names.size(), "sheet")
                                              : "no sheet " + in_quotes(wanted) + did_you_mean(wanted, names),
                               list_some(quoted)));
}

TableFile read_worksheet(const fs::path& file, const TableOptions& options, Problems& problems) {
  const Workbook book(file);
  const Worksheet sheet = book.read(choose_sheet(book, options.sheet));
  const auto from_the_start = [&] {
    return [&, at = sheet.records.begin()](Record& record) mutable {
      if (at == sheet.records.end()) return false;
      record = *at++;
      return true;
    };
  };
  const std::size_t header = find_header(from_the_start(), options.expected).line;
  TableFile table = collect_records(from_the_start(), header, std::nullopt, book.source(), problems);
  if (sheet.hidden_rows > 0) {
    problems.warn(
        fmt::format("{}: {} hidden, as by a filter, and read like the others; delete what is no sample",
                    book.source(), count_of(sheet.hidden_rows, "row is", "rows are")));
  }
  return table;
}

}  // namespace

bool is_workbook(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  return extension == ".xlsx" || extension == ".xlsm";
}

TableFile read_table(const fs::path& file, const TableOptions& options, Problems& problems) {
  return (is_workbook(file) ? read_worksheet : read_csv)(file, options, problems);
}

}  // namespace cleanfold::datasets
