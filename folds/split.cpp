#include "folds/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "folds/balance.hpp"
#include "folds/coverage.hpp"
#include "folds/numbering.hpp"

namespace cleanfold {
namespace {

void refuse_divided_groups(const Numbering& groups, const Numbering& folds, const std::string& column,
                           Problems& problems) {
  std::vector<std::set<int>> folds_of(groups.names.size());
  for (std::size_t i = 0; i < groups.numbers.size(); ++i)
    folds_of[groups.numbers[i]].insert(folds.numbers[i]);
  std::vector<std::string> divided;
  for (std::size_t group = 0; group < folds_of.size(); ++group) {
    if (folds_of[group].size() == 1) continue;
    std::vector<std::string> names;
    for (const int fold : folds_of[group]) names.push_back(folds.names[fold]);
    divided.push_back(fmt::format("\"{}\" (folds {})", groups.names[group], list_some(names, 5)));
  }
  if (divided.empty()) return;
  problems.error(
      fmt::format("folds.column = \"{}\": expected each group in one fold, found {} in several: {}. Give all "
                  "samples of a group the same fold, or remove folds.column to have the folds drawn",
                  column, count_of(divided.size(), "group"), list_some(divided)));
}

Split supplied_split(const Samples& samples, const Numbering& groups,
                     const std::vector<std::string>& supplied, const std::string& column,
                     Problems& problems) {
  std::vector<std::string> cells;
  std::vector<std::string> without_fold;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    cells.emplace_back(i < supplied.size() ? trim(supplied[i]) : "");
    if (cells.back().empty()) without_fold.push_back(samples.ids[i]);
  }
  if (!without_fold.empty()) {
    problems.error(
        fmt::format("folds.column = \"{}\": expected a fold for every sample, found none for {}: {}. Fill in "
                    "the cells or remove the rows",
                    column, count_of(without_fold.size(), "sample"), list_some(without_fold)));
    return {};
  }
  const Numbering folds = number_texts(cells);
  if (folds.names.size() < 2) {
    problems.error(fmt::format(
        "folds.column = \"{}\": expected at least 2 folds, found only \"{}\". Name another column, "
        "or remove folds.column to have the folds drawn",
        column, list_some(folds.names)));
    return {};
  }
  Problems divided;
  refuse_divided_groups(groups, folds, column, divided);
  for (const auto& message : divided.errors()) problems.error(message);
  return divided.errors().empty() ? folds.numbers : Split();
}

Split split_by_group(const Numbering& groups, Problems& problems) {
  if (groups.names.size() >= 2) return groups.numbers;
  problems.error(
      fmt::format("folds.leave_one_group_out: expected at least 2 groups, found {}. Set data.group to the "
                  "column that tells the groups apart",
                  groups.names.size()));
  return {};
}

// The same for any two splits that differ only in how their folds are numbered.
std::uint64_t fingerprint(const Split& split, int folds) {
  std::vector<int> renamed(folds, -1);
  int seen = 0;
  std::uint64_t state = 0;
  for (const int fold : split) {
    if (renamed[fold] < 0) renamed[fold] = seen++;
    state = Random(state ^ static_cast<std::uint64_t>(renamed[fold])).next();
  }
  return state;
}

std::vector<Split> drawn_splits(const Samples& samples, const Numbering& groups, const Settings& settings,
                                Problems& problems) {
  const int k = settings.folds.k;
  const bool grouped = !groups.names.empty();
  const std::size_t units = grouped ? groups.names.size() : samples.size();
  const std::string unit_count = count_of(units, grouped ? "group" : "sample");
  if (std::cmp_greater(k, units)) {
    problems.error(fmt::format(
        "folds.k = {}: each fold needs a {} of its own, but the data has {}. {}", k,
        grouped ? "group" : "sample", unit_count,
        units >= 2 ? fmt::format("Set folds.k to {} or less", units)
                   : std::string(grouped ? "Check that data.group names the right column" : "Add samples")));
    return {};
  }

  const std::vector<int> strata = settings.folds.stratify ? samples.labels : std::vector<int>(samples.size());
  const std::vector<Group> tallies = tally_groups(groups.numbers, strata);
  const auto draw = [&](int repeat, int attempt) {
    Random random(Seeds{settings.seed, repeat, 0}.of("split", attempt));
    if (!grouped) return deal_samples(strata, k, random);
    // With few groups the search may always end in the one best split, so later attempts go without it.
    const auto fold_of =
        balance_groups(tallies, {.shares = std::vector<int>(k, 1), .search = attempt < 4}, random);
    Split split;
    for (const int group : groups.numbers) split.push_back(fold_of[group]);
    return split;
  };

  constexpr int attempts = 32;
  std::vector<Split> splits;
  std::set<std::uint64_t> distinct;
  for (int repeat = 0; repeat < settings.folds.repeats; ++repeat) {
    int attempt = 0;
    Split split = draw(repeat, attempt);
    while (!distinct.insert(fingerprint(split, k)).second && ++attempt < attempts)
      split = draw(repeat, attempt);
    splits.push_back(attempt < attempts ? std::move(split) : draw(repeat, 0));
  }
  if (distinct.size() < splits.size()) {
    problems.warn(
        fmt::format("folds.repeats = {}: found only {} of {} into {} folds, so some repeats differ in their "
                    "weights and batches alone. Lower folds.repeats or folds.k",
                    splits.size(), count_of(distinct.size(), "balanced split"), unit_count, k));
  }
  return splits;
}

}  // namespace

int fold_count(const Split& split) {
  return split.empty() ? 0 : std::ranges::max(split) + 1;
}

std::vector<Split> make_splits(const Samples& samples, const std::vector<std::string>& supplied,
                               const Settings& settings, Problems& problems) {
  const Numbering groups = number_texts(samples.groups);
  std::vector<Split> splits;
  if (settings.folds.column.empty() && !settings.folds.leave_one_group_out) {
    splits = drawn_splits(samples, groups, settings, problems);
  } else {
    const Split split = settings.folds.leave_one_group_out
                            ? split_by_group(groups, problems)
                            : supplied_split(samples, groups, supplied, settings.folds.column, problems);
    if (!split.empty()) splits.assign(settings.folds.repeats, split);
  }
  if (!splits.empty()) warn_of_rare_classes(samples, groups.numbers, splits, settings, problems);
  return splits;
}

}  // namespace cleanfold
