#include "folds/leakage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.hpp"

namespace cleanfold::folds {

void report_identical_samples(const tasks::Samples& samples, const std::vector<std::string>& content_hashes,
                              const std::vector<Split>& splits, Problems& problems, double chance_pairs) {
  if (!samples.nodes.empty()) return;  // nodes with the same values still differ in their edges
  std::unordered_map<std::string_view, std::size_t> set_of_hash;
  double pairs = 0;
  std::vector<std::vector<std::size_t>> sets;
  for (std::size_t row = 0; row < content_hashes.size(); ++row) {
    const auto [entry, is_new] = set_of_hash.try_emplace(content_hashes[row], sets.size());
    if (is_new) sets.emplace_back();
    pairs += static_cast<double>(sets[entry->second].size());
    sets[entry->second].push_back(row);
  }
  // The margin is wide because correlated features make rows equal far more often than independent ones.
  if (pairs <= 20 * chance_pairs) return;

  std::vector<std::string> leaks;
  std::size_t affected = 0;
  for (const auto& rows : sets) {
    const auto divides = [&](const Split& split) {
      return std::ranges::any_of(rows, [&](std::size_t row) { return split[row] != split[rows[0]]; });
    };
    if (std::ranges::none_of(splits, divides)) continue;
    std::vector<std::string> ids;
    for (const std::size_t row : rows) ids.push_back('"' + samples.ids[row] + '"');
    leaks.push_back('[' + list_some(ids, 4) + ']');
    affected += rows.size();
  }
  if (leaks.empty()) return;
  problems.warn(fmt::format(
      "data: identical samples lie on both sides of a split, which inflates the score: {} in {}, {}. "
      "Remove the copies, or put them in one group of data.group",
      count_of(affected, "sample"), count_of(leaks.size(), "set"), list_some(leaks, 5)));
}

}  // namespace cleanfold::folds
