#include "folds/split.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "folds/bags.hpp"
#include "folds/balance.hpp"
#include "folds/coverage.hpp"
#include "folds/nnunet.hpp"
#include "folds/numbering.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

// Returns the split. If it divides a group, adds an error and returns an empty split. `origin` is the setting
// that supplied the split.
Split unless_divided(const Numbering& groups, const Numbering& folds, const std::string& origin,
                     std::string_view remedy, Problems& problems) {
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
  if (divided.empty()) return folds.numbers;
  problems.error(fmt::format("{}: expected each group in one fold, found {} in several: {}. {}", origin,
                             count_of(divided.size(), "group"), list_some(divided), remedy));
  return {};
}

Numbering numbered(Split split) {
  std::vector<std::string> names;
  for (const int fold : first_rows(fold_count(split))) names.push_back(std::to_string(fold));
  return {std::move(names), std::move(split)};
}

Split supplied_split(const tasks::Samples& samples, const Numbering& groups,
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
  return unless_divided(
      groups, folds, fmt::format("folds.column = \"{}\"", column),
      "Give all samples of a group the same fold, or remove folds.column to have the folds drawn", problems);
}

Split split_from_file(const tasks::Samples& samples, const Numbering& groups, const fs::path& file,
                      Problems& problems) {
  Split split = read_nnunet_splits(file, samples, problems);
  if (split.empty()) return {};
  return unless_divided(
      groups, numbered(std::move(split)), display_path(file),
      "Give all samples of a group the same fold, or remove folds.file to have the folds drawn", problems);
}

Split split_by_group(const Numbering& groups, Problems& problems) {
  if (groups.names.size() >= 2) return groups.numbers;
  problems.error(
      fmt::format("folds.leave_one_group_out: expected at least 2 groups, found {}. Set data.group to the "
                  "column that tells the groups apart",
                  groups.names.size()));
  return {};
}

// A hash of the split that ignores how its folds are numbered.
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

// `12 groups`, or without groups `40 samples`.
std::string count_units(const tasks::Samples& samples, const Numbering& groups) {
  return groups.names.empty() ? count_of(samples.size(), "sample") : count_of(groups.names.size(), "group");
}

bool fills_folds(const tasks::Samples& samples, const Numbering& groups, int k, Problems& problems) {
  const bool grouped = !groups.names.empty();
  const std::size_t units = grouped ? groups.names.size() : samples.size();
  if (std::cmp_less_equal(k, units)) return true;
  problems.error(fmt::format(
      "folds.k = {}: each fold needs a {} of its own, but the data has {}. {}", k,
      grouped ? "group" : "sample", count_units(samples, groups),
      units >= 2 ? fmt::format("Set folds.k to {} or less", units)
                 : std::string(grouped ? "Check that data.group names the right column" : "Add samples")));
  return false;
}

Split split_like_nnunet(const tasks::Samples& samples, const Numbering& groups, int k, Problems& problems) {
  if (!fills_folds(samples, groups, k, problems)) return {};
  return unless_divided(groups, numbered(nnunet_split(samples, k)), "folds.compatible = \"nnunet\"",
                        "nnU-Net's default split knows no groups. Remove folds.compatible, and give nnU-Net "
                        "the run's splits_final.json",
                        problems);
}

// Names one pair of copies that links two groups, or two samples if there are no groups.
std::string name_copies(const tasks::Samples& samples, const Numbering& groups) {
  for (int row = 0; row < std::ssize(samples.first_copy); ++row) {
    const int first = samples.first_copy[row];
    if (groups.names.empty() ? first != row : groups.numbers[first] != groups.numbers[row])
      return fmt::format(R"("{}" of "{}")", samples.ids[row], samples.ids[first]);
  }
  return "";
}

std::vector<Split> drawn_splits(const tasks::Samples& samples, const Numbering& groups,
                                const settings::Settings& settings, Problems& problems) {
  const int k = settings.folds.k;
  if (!fills_folds(samples, groups, k, problems)) return {};

  const std::vector<int> rows = first_rows(samples.size());
  const tasks::Strata strata =
      settings.folds.stratify ? samples.task->strata(samples, rows) : tasks::Strata(rows.size(), {0});
  const std::vector<int> group_of = units_of(samples, rows);
  const std::vector<Group> tallies = tally_groups(group_of, strata);
  if (std::ssize(tallies) < k) {
    problems.error(
        fmt::format("folds.k = {0}: copies of an image stay in one fold, which leaves only {1} separate "
                    "parts of the {2}. Set folds.k = {1}, or remove the copies, such as {3}",
                    k, tallies.size(), count_units(samples, groups), name_copies(samples, groups)));
    return {};
  }
  const bool dealt = groups.names.empty() && tallies.size() == rows.size() &&
                     std::ranges::all_of(strata, [](const auto& own) { return own.size() == 1; });
  const auto draw = [&](int repeat, int attempt) {
    Random random(Seeds{settings.seed, repeat, 0}.of("split", attempt));
    if (dealt) {
      std::vector<int> stratum_of;
      for (const auto& own : strata) stratum_of.push_back(own.front());
      return deal_samples(stratum_of, k, random);
    }
    // With few groups the search may always find the same best split, so later attempts skip the search.
    const auto fold_of = balance_groups(tallies,
                                        {.shares = std::vector<int>(k, 1),
                                         .search = attempt < 4,
                                         .rarest_first = samples.task->has_several_labels},
                                        random);
    Split split;
    for (const int group : group_of) split.push_back(fold_of[group]);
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
    problems.warn(fmt::format(
        "folds.repeats = {}: found only {} of {} into {} folds, so some repeats differ in their "
        "weights and batches alone. Lower folds.repeats or folds.k",
        splits.size(), count_of(distinct.size(), "balanced split"), count_units(samples, groups), k));
  }
  return splits;
}

// Each bag counts once, however many samples it has.
std::vector<Split> splits_of_bags(const tasks::Samples& samples, const settings::Settings& settings,
                                  Problems& problems) {
  const Bags bags(samples);
  const tasks::Samples wholes = bags.as_samples(samples);
  std::vector<Split> splits;
  for (const Split& of_bags : drawn_splits(wholes, number_groups(wholes), settings, problems)) {
    Split& split = splits.emplace_back();
    for (int row = 0; row < std::ssize(samples.ids); ++row) split.push_back(of_bags[bags.index_of(row)]);
  }
  return splits;
}

}  // namespace

int fold_count(const Split& split) {
  return split.empty() ? 0 : std::ranges::max(split) + 1;
}

std::vector<Split> make_splits(const tasks::Samples& samples, const std::vector<std::string>& supplied,
                               const settings::Settings& settings, Problems& problems) {
  const Numbering groups = number_groups(samples);
  std::vector<Split> splits;
  const settings::Settings::Folds& folds = settings.folds;
  const auto in_every_repeat = [&](const Split& split) {
    if (!split.empty()) splits.assign(folds.repeats, split);
  };
  if (folds.leave_one_group_out) {
    in_every_repeat(split_by_group(groups, problems));
  } else if (!folds.column.empty()) {
    in_every_repeat(supplied_split(samples, groups, supplied, folds.column, problems));
  } else if (!folds.file.empty()) {
    in_every_repeat(split_from_file(samples, groups, folds.file, problems));
  } else if (folds.compatible == "nnunet") {
    in_every_repeat(split_like_nnunet(samples, groups, folds.k, problems));
  } else if (settings.data.bags) {
    splits = splits_of_bags(samples, settings, problems);
  } else {
    splits = drawn_splits(samples, groups, settings, problems);
  }
  if (!splits.empty() && samples.task->classifies_samples)
    warn_of_rare_classes(samples, groups.numbers, splits, settings, problems);
  return splits;
}

}  // namespace cleanfold::folds
