#include "folds/units.hpp"

#include <algorithm>
#include <numeric>

#include "base/disjoint_sets.hpp"

namespace cleanfold::folds {
namespace {

// For each sample, the lowest group number in its unit, which does not depend on the order of the rows.
std::vector<int> lowest_in_unit(const tasks::Samples& samples, const std::vector<int>& group_of) {
  DisjointSets units(samples.size());
  for (std::size_t row = 0; row < samples.size(); ++row)
    units.join(group_of[row], group_of[samples.first_copy[row]]);
  std::vector<std::size_t> sizes(samples.size());
  for (const int group : group_of) ++sizes[units.find(group)];
  std::vector<int> lowest;
  for (const int group : group_of)
    lowest.push_back(2 * sizes[units.find(group)] > samples.size() ? group : units.find(group));
  return lowest;
}

}  // namespace

const std::string& group_name(const tasks::Samples& samples, std::size_t row) {
  return samples.groups[samples.first_of_group.empty() ? row : samples.first_of_group[row]];
}

Numbering number_groups(const tasks::Samples& samples) {
  std::vector<std::string> names;
  for (std::size_t row = 0; row < samples.groups.size(); ++row) names.push_back(group_name(samples, row));
  return number_texts(names);
}

std::vector<int> units_of(const tasks::Samples& samples, const std::vector<int>& rows) {
  if (samples.first_copy.empty()) {
    if (samples.groups.empty()) return first_rows(rows.size());
    std::vector<std::string> names;
    for (const int row : rows) names.push_back(group_name(samples, row));
    return number_texts(names).numbers;
  }
  const std::vector<int> lowest = lowest_in_unit(
      samples, samples.groups.empty() ? first_rows(samples.size()) : number_groups(samples).numbers);
  std::vector<int> units;
  for (const int row : rows) units.push_back(lowest[row]);
  std::vector<int> present = units;
  std::ranges::sort(present);
  present.erase(std::unique(present.begin(), present.end()), present.end());
  for (int& unit : units) unit = static_cast<int>(std::ranges::lower_bound(present, unit) - present.begin());
  return units;
}

std::vector<std::vector<int>> sets_in(const std::vector<int>& firsts) {
  std::vector<std::vector<int>> sets(firsts.size());
  for (int row = 0; row < std::ssize(firsts); ++row) sets[firsts[row]].push_back(row);
  std::erase_if(sets, [](const auto& rows) { return rows.size() < 2; });
  return sets;
}

std::vector<int> first_rows(std::size_t count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace cleanfold::folds
