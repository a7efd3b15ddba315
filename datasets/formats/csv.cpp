#include "datasets/formats/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "datasets/formats/csv_records.hpp"
#include "datasets/problem_list.hpp"
#include "datasets/spelling.hpp"

namespace cleanfold {
namespace {

constexpr std::int64_t max_file_bytes = 4'000'000'000;
constexpr std::size_t sampled_records = 100;

// What is kept of a record while the dialect is sought.
struct Outline {
  std::size_t line, cells, filled, expected_names;
};

struct Dialect {
  char delimiter = ',';
  std::size_t header_line = 0;
  std::size_t expected_names = 0;
  std::size_t agreeing_records = 0;

  auto merit() const { return std::pair(expected_names, agreeing_records); }
};

std::vector<Outline> outline(std::string_view text, char delimiter, const std::set<std::string>& expected) {
  std::vector<Outline> outlines;
  CsvRecords records(text, delimiter, "");
  try {
    for (CsvRecord record; outlines.size() < sampled_records && records.next(record);) {
      std::set<std::string> found;
      std::size_t filled = 0;
      for (const std::string& cell : record.cells) {
        if (cell.empty()) continue;
        ++filled;
        if (std::string name = fold_name(cell); expected.contains(name)) found.insert(std::move(name));
      }
      outlines.push_back({record.line, record.cells.size(), filled, filled > 1 ? found.size() : 0});
    }
  } catch (const InputError&) {
    return outlines;  // a wrong delimiter upsets quotes; with the right one, the full pass reports it
  }
  return outlines;
}

// The header is the first record with most of the expected names, else the first that is no short title.
Dialect try_delimiter(std::string_view text, char delimiter, const std::set<std::string>& expected) {
  const std::vector<Outline> outlines = outline(text, delimiter, expected);
  if (outlines.empty()) return {.delimiter = delimiter};
  auto header = std::ranges::max_element(outlines, {}, &Outline::expected_names);
  if (header->expected_names == 0) {
    std::vector<std::size_t> filled;
    for (const Outline& record : outlines) filled.push_back(record.filled);
    std::ranges::sort(filled);
    const std::size_t usual = filled[filled.size() / 2];
    header = std::ranges::find_if(outlines, [&](const Outline& record) { return 2 * record.filled > usual; });
  }
  const std::size_t agreeing = std::ranges::count(header, outlines.end(), header->cells, &Outline::cells);
  return {delimiter, header->line, header->expected_names, header->cells > 1 ? agreeing : 0};
}

// Excel's "sep=;" line. It is blanked, so that the other lines keep their numbers.
std::optional<char> take_declared_delimiter(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  const std::string_view bare = line.substr(line.starts_with('"') ? 1 : 0);
  if (bare.size() < 5 || lower(bare.substr(0, 4)) != "sep=") return std::nullopt;
  text.remove_prefix(line.size());
  return bare[4];
}

Dialect find_dialect(std::string_view& text, const std::vector<std::string>& expected) {
  std::set<std::string> folded;
  for (const std::string& name : expected) folded.insert(fold_name(name));
  if (const auto declared = take_declared_delimiter(text)) return try_delimiter(text, *declared, folded);
  Dialect best = try_delimiter(text, ',', folded);
  for (const char delimiter : {'|', ';', '\t'}) {
    // Commas lose a tie: they turn up inside cells far more often than the others do.
    const Dialect other = try_delimiter(text, delimiter, folded);
    if (other.agreeing_records > 0 && other.merit() >= best.merit()) best = other;
  }
  return best;
}

std::string describe_ragged(const CsvRecord& record, const CsvRecord& header, char delimiter) {
  const std::size_t width = header.width();
  const bool too_long = record.cells.size() > width;
  return fmt::format("expected {} as in the header on line {}, found {}; {}", count_of(width, "cell"),
                     header.line, too_long ? record.width() : record.cells.size(),
                     too_long
                         ? fmt::format("name every column, and quote each cell that holds a {:?}", delimiter)
                         : "complete the row or remove it");
}

}  // namespace

CsvFile parse_csv(std::string_view bytes, const std::string& source, const std::vector<std::string>& expected,
                  Problems& problems) {
  const std::string utf8 = to_utf8(bytes, source);
  std::string_view text = utf8;
  const Dialect dialect = find_dialect(text, expected);
  CsvRecords records(text, dialect.delimiter, source);
  CsvRecord header;
  std::size_t titles = 0;
  for (;; ++titles) {
    if (!records.next(header)) throw InputError(source + ": the file is empty; expected a header and rows");
    if (header.line >= dialect.header_line) break;
  }
  const std::size_t width = header.width();
  header.cells.resize(width);
  CsvFile csv{.table = Table(source, header.cells, "column", dialect.delimiter)};
  if (titles > 0) {
    csv.notes.push_back(
        fmt::format("The header of {} is on line {}; what is above it is skipped.", source, header.line));
  }

  ProblemList ragged(problems, source, "rows of the wrong length");
  for (CsvRecord record; records.next(record);) {
    if (record.cells.size() < width || record.width() > width) {
      ragged.add(
          fmt::format("{}:{}: {}", source, record.line, describe_ragged(record, header, dialect.delimiter)));
    } else if (width > 1 && std::equal(header.cells.begin(), header.cells.end(), record.cells.begin())) {
      problems.warn(source + ": rows that repeat the header are skipped");
    } else {
      csv.table.add_row(record.cells, record.line);
    }
  }
  return csv;
}

CsvFile read_csv(const fs::path& file, const std::vector<std::string>& expected, Problems& problems) {
  const auto size = static_cast<std::int64_t>(fs::file_size(file));
  if (size > max_file_bytes) {
    throw InputError(fmt::format("{}: {} is over the limit of {} for a table; save the data as an .npz file",
                                 display_path(file), format_bytes(size), format_bytes(max_file_bytes)));
  }
  return parse_csv(MappedFile(file).bytes(), display_path(file), expected, problems);
}

}  // namespace cleanfold
