#include "datasets/tables/group_spelling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <unordered_map>

#include "base/text.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

// An integer in scientific notation. The "+" is required, since 12E3 may be a name, such as a plate's well.
struct Scientific {
  std::string digits;  // the significant digits as written
  std::size_t length;  // the number of digits in the full integer

  static std::optional<Scientific> parse(std::string_view folded) {
    const std::size_t mark = folded.find("e+");
    if (mark == folded.npos) return std::nullopt;
    std::string digits(folded.substr(0, mark));
    if (digits.find_first_of(".,") == 1)
      digits.erase(1, 1);
    else if (digits.size() > 1)
      return std::nullopt;
    const std::string exponent(folded.substr(mark + 2));
    if (!is_digits(digits) || !is_digits(exponent) || exponent.size() > 3) return std::nullopt;
    const std::size_t length = std::stoul(exponent) + 1;
    if (digits.find_first_not_of('0', length) != digits.npos) return std::nullopt;
    return Scientific{std::move(digits), length};
  }

  std::string in_full() const {
    std::string full = digits;
    full.resize(length, '0');
    return full;
  }

  // Whether no digit was lost. R writes 100000 as 1e+05 only because that is shorter, and spreadsheets round
  // only numbers of 12 digits or more.
  bool is_exact() const { return digits.size() >= length || (length < 12 && digits.size() + 4 < length); }

  // Whether the integer `number` would be rounded to this. Spreadsheets keep 6 digits, minus trailing zeros.
  bool rounds(const std::string& number) const {
    constexpr std::size_t most = 18;
    const std::size_t kept = std::min({std::max<std::size_t>(digits.size(), 6), length - 1, most});
    if (number.size() != length) return false;
    const std::uint64_t rounded = std::stoull(number.substr(0, kept)) + (number[kept] >= '5' ? 1 : 0);
    return rounded == std::stoull(in_full().substr(0, kept));
  }
};

// pandas writes 12 as 12.0 in a column with missing values, and a spreadsheet writes 1.10 as 1.1.
std::optional<std::string> fold_decimal(std::string_view text) {
  const std::size_t point = text.find('.');
  if (point == text.npos || !is_digits(text.substr(0, point)) || !is_digits(text.substr(point + 1)))
    return std::nullopt;
  text = text.substr(0, text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.remove_suffix(1);
  while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
  return std::string(text);
}

// Drops leading zeros and the separators "-" and "_". A separator is kept between two digits, as 1-11 is not
// 11-1, and at either end, as in -1.
std::string fold_numbering(std::string_view text) {
  std::string folded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool digit_follows = i + 1 < text.size() && is_digit(text[i + 1]);
    const bool in_number = !folded.empty() && is_digit(folded.back());
    if (text[i] == '0' && !in_number && digit_follows) continue;
    const bool separates = (text[i] == '-' || text[i] == '_') && i > 0 && i + 1 < text.size();
    if (!separates) folded += text[i];
    if (separates && in_number && digit_follows) folded += '-';
  }
  return folded;
}

}  // namespace

std::string normalize_group(std::string_view group) {
  std::string folded = normalize_spelling(normalize_unicode(group));
  if (folded.size() > 1 && folded[0] == '\'') folded.erase(0, 1);  // spreadsheets mark text like this
  if (const auto number = Scientific::parse(folded)) return fold_numbering(number->in_full());
  if (auto number = fold_decimal(folded)) return *std::move(number);
  return fold_numbering(folded);
}

std::vector<int> join_spellings(const std::vector<std::string>& groups) {
  std::unordered_map<std::string, int> first_with;
  std::vector<int> firsts;
  bool joined = false;
  for (int row = 0; row < std::ssize(groups); ++row) {
    const int first = first_with.try_emplace(normalize_group(groups[row]), row).first->second;
    firsts.push_back(groups[row].empty() ? row : first);
    joined = joined || groups[firsts.back()] != groups[row];
  }
  return joined ? firsts : std::vector<int>();
}

void warn_of_spellings(const std::string& where, const std::vector<std::string>& groups,
                       const std::vector<int>& first_of_group, Problems& problems) {
  std::set<std::string> joined;
  for (std::size_t row = 0; row < first_of_group.size(); ++row) {
    const std::string& first = groups[first_of_group[row]];
    if (first != groups[row]) joined.insert(in_quotes(first) + " and " + in_quotes(groups[row]));
  }
  if (joined.empty()) return;
  problems.warn(
      fmt::format("{}: groups that are spelt almost alike are taken as one: {}; rename them if they are not",
                  where, list_some({joined.begin(), joined.end()}, 4)));
}

std::string describe_lost_digits(const Table& table, std::size_t column) {
  std::vector<std::pair<std::size_t, Scientific>> shortened;
  std::set<std::string, decltype(&natural_less)> numbers(natural_less);  // the ids with all their digits
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (const auto number = Scientific::parse(normalize_spelling(cell)); number && !number->is_exact())
      shortened.emplace_back(row, *number);
  }
  for (std::size_t row = 0, next = 0; row < table.rows() && !shortened.empty(); ++row) {
    if (next < shortened.size() && shortened[next].first == row) {
      ++next;
    } else if (std::string folded = normalize_group(table.cell(row, column)); is_digits(folded)) {
      numbers.insert(std::move(folded));
    }
  }
  // An id has lost no digits if another row has the same number in full, and no other id would round to it.
  std::erase_if(shortened, [&](const auto& entry) {
    const Scientific& number = entry.second;
    const auto twin = numbers.find(number.in_full());
    return twin != numbers.end() && (twin == numbers.begin() || !number.rounds(*std::prev(twin))) &&
           (std::next(twin) == numbers.end() || !number.rounds(*std::next(twin)));
  });
  if (shortened.empty()) return "";
  const std::size_t row = shortened.front().first;
  return fmt::format(
      "{}: expected an id with all its digits, found {}{}. A spreadsheet shortens long numbers like this, "
      "and the patients can then not be told apart. Export the ids again from their source, with the column "
      "formatted as text",
      table.where(row, column), in_quotes(table.cell(row, column)),
      shortened.size() > 1 ? fmt::format(" and {} more such", shortened.size() - 1) : "");
}

}  // namespace cleanfold::datasets
