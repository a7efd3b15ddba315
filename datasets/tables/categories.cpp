#include "datasets/tables/categories.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "datasets/tables/spelling.hpp"

namespace cleanfold::datasets {
namespace {

constexpr std::size_t max_categories = 1000;

using Counts = std::map<std::string_view, std::size_t>;

// Maps each result of normalize_spelling() to its commonest original spelling.
std::map<std::string, std::string_view> usual_spellings(const Counts& counts) {
  std::map<std::string, std::string_view> usual;
  for (const auto& [cell, count] : counts) {
    std::string_view& chosen = usual.emplace(normalize_spelling(cell), cell).first->second;
    if (count > counts.at(chosen)) chosen = cell;
  }
  return usual;
}

// Values that hardly repeat are not categories: a model could only memorise them.
bool are_categories(std::size_t distinct, std::size_t filled, bool named_like_an_id) {
  if (distinct > max_categories || (distinct > 2 && distinct == filled)) return false;
  return named_like_an_id ? distinct < 10 : distinct <= 20 || 2 * distinct <= filled;
}

// Such as "70 kg", or DICOM's "045Y".
bool has_unit(std::string_view cell) {
  const std::size_t unit = cell.find_first_not_of("0123456789.,");
  return unit != 0 && unit != cell.npos && std::ranges::none_of(cell.substr(unit), is_digit);
}

std::string remedy_for(const std::string& name, std::size_t distinct, std::size_t filled) {
  const std::string quoted = in_quotes(name);
  if (distinct == filled)
    return fmt::format("set data.id = {0} if it names the sample, else data.ignore = [{0}]", quoted);
  const bool only_the_name = are_categories(distinct, filled, false);
  return fmt::format("set data.group = {0} if it names the patient, else data.ignore = [{0}]{1}", quoted,
                     only_the_name ? "; if these are categories, list it in data.features" : "");
}

}  // namespace

void warn_of_look_alikes(const std::string& where, const std::vector<std::string>& names,
                         Problems& problems) {
  std::map<std::string, std::string_view> by_look;
  std::vector<std::string> alike;
  for (const std::string& name : names) {
    const auto [first, fresh] = by_look.emplace(normalize_loosely(name), name);
    if (!fresh) alike.push_back(in_quotes(first->second) + " and " + in_quotes(name));
  }
  if (alike.empty()) return;
  problems.warn(
      fmt::format("{}: {} look alike but are kept apart; if they are one, copy one spelling over the other",
                  where, list_some(alike, 4)));
}

// A column of stages such as 1, 2a and 2b is text. A column of measurements is not, even if most are "<5".
bool holds_text(const Table& table, std::size_t column, const ColumnStats& survey) {
  if (survey.texts < survey.numbers) return false;
  std::set<std::string_view> numbers;
  std::set<std::string_view> texts;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string_view cell = table.cell(row, column);
    if (!is_missing(cell)) (is_number(cell) ? numbers : texts).insert(cell);
  }
  return !texts.empty() && numbers.size() <= std::max<std::size_t>(texts.size(), 5);
}

std::optional<Categories> read_categories(const Table& table, std::size_t column, bool listed,
                                          ProblemList& refused, Problems& problems) {
  Counts counts;
  std::size_t filled = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (is_missing(table.cell(row, column))) continue;
    ++counts[table.cell(row, column)];
    ++filled;
  }
  const auto usual = usual_spellings(counts);
  const std::string& name = table.names()[column];
  const auto with_units =
      std::ranges::count_if(usual, [](const auto& entry) { return has_unit(entry.second); });
  const bool look_measured = with_units > 20 && 5 * with_units > 4 * std::ssize(usual);
  const std::string_view drop_units = "if they are measurements, remove the units";
  if (!are_categories(usual.size(), filled, !listed && names_an_identifier(name))) {
    refused.add(fmt::format(
        "{}: expected numbers or categories, found {} different texts in {}, such as {}; {}{}",
        table.where(column), usual.size(), count_of(filled, "row"), in_quotes(counts.begin()->first),
        look_measured ? fmt::format("{}; otherwise ", drop_units) : "",
        remedy_for(name, usual.size(), filled)));
    return std::nullopt;
  }

  Categories categories;
  for (const auto& [folded, cell] : usual) categories.names.emplace_back(cell);
  std::ranges::stable_sort(categories.names, natural_less);
  std::map<std::string_view, float> code_of;
  std::vector<std::string> joined;
  for (const auto& [cell, count] : counts) {
    const std::string_view chosen = usual.at(normalize_spelling(cell));
    code_of[cell] =
        static_cast<float>(std::ranges::find(categories.names, chosen) - categories.names.begin());
    if (chosen != cell) joined.push_back(in_quotes(chosen) + " and " + in_quotes(cell));
  }
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto found = code_of.find(table.cell(row, column));
    categories.codes.push_back(found == code_of.end() ? NAN : found->second);
  }
  if (!joined.empty()) {
    problems.warn(
        fmt::format("{}: categories that differ only in case or spaces are taken as one: {}; rename them if "
                    "they are not",
                    table.where(column), list_some(joined, 4)));
  }
  if (look_measured) {
    problems.warn(fmt::format("{}: cells such as {} are taken as {} categories, which have no order; {}",
                              table.where(column), in_quotes(categories.names.front()), usual.size(),
                              drop_units));
  }
  warn_of_look_alikes(table.where(column), categories.names, problems);
  return categories;
}

}  // namespace cleanfold::datasets
