#include "folds/leaks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

constexpr std::string_view of_groups = "spellings";

// For each set that a split divides, the names of two members in different folds.
std::vector<std::string> divided_sets(const std::vector<int>& firsts, const std::vector<std::string>& names,
                                      const std::vector<Split>& splits) {
  std::vector<std::string> pairs;
  for (const std::vector<int>& rows : sets_in(firsts)) {
    const auto apart = std::ranges::find_if(rows, [&](int row) {
      return std::ranges::any_of(splits, [&](const Split& split) { return split[row] != split[rows[0]]; });
    });
    if (apart != rows.end()) pairs.push_back(fmt::format(R"("{}" and "{}")", names[rows[0]], names[*apart]));
  }
  return pairs;
}

}  // namespace

std::vector<std::string> find_leaks(const tasks::Samples& samples, const std::vector<Split>& splits) {
  std::vector<std::string> leaks;
  const auto add = [&](std::string_view what, std::string_view noun, const std::vector<std::string>& pairs) {
    if (pairs.empty()) return;
    leaks.push_back(fmt::format("{} of {} lie in different folds ({})", what, count_of(pairs.size(), noun),
                                list_some(pairs, 3)));
  };
  add("copies", "image", divided_sets(samples.first_copy, samples.ids, splits));
  add(of_groups, "group", divided_sets(samples.first_of_group, samples.groups, splits));
  return leaks;
}

bool Leak::is_of_groups() const {
  return clause.starts_with(of_groups);
}

std::string Leak::without_examples() const {
  return clause.substr(0, clause.find(" ("));
}

}  // namespace cleanfold::folds
