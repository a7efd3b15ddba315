#include "datasets/formats/records.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "datasets/tables/problem_list.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t sampled_records = 100;

// A summary of a record, for finding the header.
struct Outline {
  std::size_t line, cells, filled, expected_names;
};

std::vector<Outline> outline(const NextRecord& next, const std::vector<std::string>& expected) {
  std::set<std::string> folded;
  for (const std::string& name : expected) folded.insert(normalize_name(name));
  std::vector<Outline> outlines;
  try {
    for (Record record; outlines.size() < sampled_records && next(record);) {
      std::set<std::string> found;
      std::size_t filled = 0;
      for (const std::string& cell : record.cells) {
        if (cell.empty()) continue;
        ++filled;
        if (std::string name = normalize_name(cell); folded.contains(name)) found.insert(std::move(name));
      }
      outlines.push_back({record.line, record.cells.size(), filled, filled > 1 ? found.size() : 0});
    }
  } catch (const InputError&) {
    return outlines;  // a wrong delimiter can break quoting; collect_records() reports real errors
  }
  return outlines;
}

std::string describe_ragged(const Record& record, const Record& header, std::optional<char> delimiter) {
  const std::size_t width = header.width();
  const bool too_long = record.cells.size() > width;
  const std::string quoting =
      delimiter ? fmt::format(", and quote each cell that holds a {:?}", *delimiter) : "";
  return fmt::format("expected {} as in the header on line {}, found {}; {}", count_of(width, "cell"),
                     header.line, too_long ? record.width() : record.cells.size(),
                     too_long ? "name every column" + quoting : "complete the row or remove it");
}

}  // namespace

std::size_t Record::width() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

HeaderLine find_header(const NextRecord& next, const std::vector<std::string>& expected) {
  const std::vector<Outline> outlines = outline(next, expected);
  if (outlines.empty()) return {};
  auto header = std::ranges::max_element(outlines, {}, &Outline::expected_names);
  if (header->expected_names == 0) {
    std::vector<std::size_t> filled;
    for (const Outline& record : outlines) filled.push_back(record.filled);
    std::ranges::sort(filled);
    const std::size_t usual = filled[filled.size() / 2];
    header = std::ranges::find_if(outlines, [&](const Outline& record) { return 2 * record.filled > usual; });
  }
  const std::size_t agreeing = std::ranges::count(header, outlines.end(), header->cells, &Outline::cells);
  return {header->line, header->expected_names, header->cells > 1 ? agreeing : 0};
}

TableFile collect_records(const NextRecord& next, std::size_t header_line, std::optional<char> delimiter,
                          const std::string& source, Problems& problems) {
  Record header;
  std::size_t titles = 0;
  for (;; ++titles) {
    if (!next(header)) throw InputError(source + ": the file is empty; expected a header and rows");
    if (header.line >= header_line) break;
  }
  const std::size_t width = header.width();
  header.cells.resize(width);
  TableFile file{.table = Table(source, header.cells, "column", delimiter.value_or(','))};
  if (titles > 0) {
    file.notes.push_back(
        fmt::format("The header of {} is on line {}; what is above it is skipped.", source, header.line));
  }

  ProblemList ragged(problems, source, "rows of the wrong length");
  for (Record record; next(record);) {
    if (!delimiter && record.cells.size() < width) record.cells.resize(width);
    if (record.cells.size() < width || record.width() > width) {
      ragged.add(fmt::format("{}:{}: {}", source, record.line, describe_ragged(record, header, delimiter)));
    } else if (width > 1 && std::equal(header.cells.begin(), header.cells.end(), record.cells.begin())) {
      problems.warn(source + ": rows that repeat the header are skipped");
    } else {
      file.table.add_row(record.cells, record.line);
    }
  }
  return file;
}

}  // namespace cleanfold::datasets
