#include "datasets/cohort/levels.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "datasets/tables/categories.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t most_numbers_as_levels = 10;

std::optional<Value> month_of(std::string_view cell) {
  if (cell.size() < 10 || cell[4] != '-' || cell[7] != '-') return std::nullopt;
  const std::string digits = std::string(cell.substr(0, 4)).append(cell.substr(5, 2));
  if (!std::ranges::all_of(digits, is_digit)) return std::nullopt;
  return Value{std::string(cell.substr(0, 7)), std::stod(digits)};
}

struct Tally {
  std::string text;  // the most common spelling
  std::size_t count = 0, of_text = 0;
  int level = 0;
};

// A band ends once it has its share of the samples. A number that has such a share by itself is a band.
void add_bands(std::map<double, Tally>& numbers, std::size_t bands, std::vector<std::string>& levels) {
  std::size_t all = 0;
  for (const auto& entry : numbers) all += entry.second.count;
  const std::size_t share = numbers.size() <= most_numbers_as_levels ? 1 : (all + bands - 1) / bands;
  std::size_t filled = share;
  std::string first;
  for (auto& [number, tally] : numbers) {
    const bool begins = filled >= share || tally.count >= share;
    if (begins) std::tie(first, filled) = std::pair(levels.emplace_back(tally.text), 0);
    if (!begins) levels.back() = first + " to " + tally.text;
    filled += tally.count;
    tally.level = static_cast<int>(levels.size()) - 1;
  }
}

}  // namespace

std::vector<Value> values_of(const Table& table, std::size_t column) {
  const NumberColumns numbers(table, {column});
  const bool is_text = holds_text(table, column, numbers.survey(column));
  std::vector<Value> values(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (is_text ? is_missing(cell) : is_missing_number(cell)) continue;
    values[row] = is_text ? month_of(cell).value_or(Value{std::string(cell)})
                          : Value{std::string(cell), numbers.value(row, column).value_or(NAN)};
  }
  return values;
}

tasks::Attribute attribute_of(std::string name, const std::vector<Value>& values, std::size_t bands) {
  std::map<double, Tally> numbers;
  std::map<std::string, Tally> texts;
  const auto tally_of = [&](const Value& value) -> Tally& {
    return std::isnan(value.number)
               ? texts.try_emplace(normalize_spelling(value.text), value.text).first->second
               : numbers.try_emplace(value.number, value.text).first->second;
  };
  std::map<std::string_view, std::size_t> spellings;
  for (const Value& value : values) {
    if (value.text.empty()) continue;
    Tally& tally = tally_of(value);
    ++tally.count;
    if (const std::size_t count = ++spellings[value.text]; count > tally.of_text)
      std::tie(tally.text, tally.of_text) = std::pair(value.text, count);
  }
  tasks::Attribute attribute{std::move(name)};
  add_bands(numbers, bands, attribute.levels);
  std::vector<Tally*> ordered;
  for (auto& entry : texts) ordered.push_back(&entry.second);
  std::ranges::stable_sort(ordered, natural_less, &Tally::text);
  for (Tally* tally : ordered) {
    tally->level = static_cast<int>(attribute.levels.size());
    attribute.levels.push_back(tally->text);
  }
  const auto missing =
      static_cast<int>(std::ranges::find(attribute.levels, "missing") - attribute.levels.begin());
  for (const Value& value : values)
    attribute.codes.push_back(value.text.empty() ? missing : tally_of(value).level);
  if (std::ranges::count(attribute.codes, std::ssize(attribute.levels)) > 0)
    attribute.levels.emplace_back("missing");
  return attribute;
}

void join_rare_levels(tasks::Attribute& attribute, const std::vector<int>& units) {
  constexpr std::size_t most_levels = 50;
  std::vector<std::set<int>> units_of_level(attribute.levels.size());
  for (std::size_t row = 0; row < units.size(); ++row)
    units_of_level[attribute.codes[row]].insert(units[row]);
  std::vector<std::size_t> counts;
  for (const std::set<int>& own : units_of_level) counts.push_back(own.size());
  std::ranges::sort(counts, std::greater());
  const std::size_t fewest =
      std::max<std::size_t>(3, counts.size() > most_levels ? counts[most_levels] + 1 : 0);

  std::vector<int> new_code;
  for (const std::string& level : std::exchange(attribute.levels, {})) {
    const bool is_kept = units_of_level[new_code.size()].size() >= fewest && level != "other";
    new_code.push_back(is_kept ? static_cast<int>(attribute.levels.size()) : -1);
    if (is_kept) attribute.levels.push_back(level);
  }
  std::ranges::replace(new_code, -1, static_cast<int>(attribute.levels.size()));
  if (new_code.size() > attribute.levels.size()) attribute.levels.emplace_back("other");
  for (int& code : attribute.codes) code = new_code[code];
}

}  // namespace cleanfold::datasets
