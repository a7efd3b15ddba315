#include "datasets/formats/csv.hpp"

#include "base/text.hpp"
#include "datasets/formats/csv_records.hpp"

namespace cleanfold::datasets {
namespace {

struct Dialect {
  char delimiter = ',';
  HeaderLine header;

  auto merit() const { return std::pair(header.expected_names, header.agreeing_records); }
};

Dialect try_delimiter(std::string_view text, char delimiter, const std::vector<std::string>& expected) {
  return {delimiter,
          find_header(std::bind_front(&CsvRecords::next, CsvRecords(text, delimiter, "")), expected)};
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
  if (const auto declared = take_declared_delimiter(text)) return try_delimiter(text, *declared, expected);
  Dialect best = try_delimiter(text, ',', expected);
  for (const char delimiter : {'|', ';', '\t'}) {
    // Commas lose a tie: they turn up inside cells far more often than the others do.
    const Dialect other = try_delimiter(text, delimiter, expected);
    if (other.header.agreeing_records > 0 && other.merit() >= best.merit()) best = other;
  }
  return best;
}

}  // namespace

TableFile parse_csv(std::string_view text, const std::string& source,
                    const std::vector<std::string>& expected, Problems& problems) {
  const auto [delimiter, header] = find_dialect(text, expected);
  return collect_records(std::bind_front(&CsvRecords::next, CsvRecords(text, delimiter, source)), header.line,
                         delimiter, source, problems);
}

}  // namespace cleanfold::datasets
