#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "folds/bags.hpp"
#include "folds/balance.hpp"
#include "folds/split.hpp"
#include "folds/units.hpp"

namespace cleanfold::folds {
namespace {

constexpr int training = 0;
constexpr int validation = 1;

// If training lacks a class, moves validation groups with that class back to training, and replaces them with
// groups that training can spare. Changes nothing if the validation part would become empty.
void keep_classes_in_training(const std::vector<Group>& groups, std::size_t classes,
                              std::vector<int>& part_of, Random& random) {
  std::vector<int> trained(classes);
  const auto book = [&](int group, int sign) {
    for (const auto [label, count] : groups[group].counts) trained[label] += sign * count;
  };
  std::vector<int> order = first_rows(groups.size());
  random.shuffle(order);
  int wanted = 0;
  for (const int group : order) {
    if (part_of[group] == training) book(group, 1);
    if (part_of[group] == validation) wanted += groups[group].size;
  }

  std::vector<int> repaired = part_of;
  int missing = 0;
  for (const int group : order) {
    const auto lacking = [&](StratumCount held) { return trained[held.stratum] == 0; };
    if (repaired[group] == training || std::ranges::none_of(groups[group].counts, lacking)) continue;
    repaired[group] = training;
    book(group, 1);
    missing += groups[group].size;
  }
  for (const int group : order) {
    const auto only_source = [&](StratumCount held) { return trained[held.stratum] == held.count; };
    const bool helps = missing == wanted || groups[group].size < 2 * missing;
    if (repaired[group] == validation || !helps || std::ranges::any_of(groups[group].counts, only_source))
      continue;
    repaired[group] = validation;
    book(group, -1);
    missing -= groups[group].size;
  }
  if (missing < wanted) part_of = std::move(repaired);
}

// The order of the groups does not depend on the fraction, so a smaller fraction is a subset of a larger one.
std::vector<int> take_fraction(const tasks::Samples& samples, const std::vector<int>& rows,
                               const settings::Settings& settings, const Seeds& seeds) {
  const std::vector<int> group_of = units_of(samples, rows);
  const auto groups =
      tally_groups(group_of, settings.folds.stratify ? samples.task->strata(samples, rows) : tasks::Strata());
  Random random(seeds.of("train_fraction"));
  const EvenOrder order = order_evenly(groups, random);
  const std::size_t fewest = std::max<std::size_t>(1, samples.task->classifies_samples ? order.covering : 0);
  auto wanted = std::lround(settings.folds.train_fraction * static_cast<double>(rows.size()));
  std::vector<bool> taken(groups.size());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const int group = order.groups[i];
    if (i >= fewest && groups[group].size > 2 * wanted) break;
    taken[group] = true;
    wanted -= groups[group].size;
  }
  std::vector<int> kept;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (taken[group_of[i]]) kept.push_back(rows[i]);
  }
  return kept;
}

FoldRows divide_rows(const tasks::Samples& samples, const Split& split, const settings::Settings& settings,
                     const Seeds& seeds) {
  FoldRows rows;
  for (int row = 0; row < std::ssize(split); ++row) {
    (split[row] == seeds.fold ? rows.held_out : rows.train).push_back(row);
  }
  if (settings.folds.train_fraction < 1) rows.train = take_fraction(samples, rows.train, settings, seeds);
  if (!settings.has_validation_split()) return rows;

  const std::vector<int> pool = std::exchange(rows.train, {});
  const std::vector<int> group_of = units_of(samples, pool);
  const std::vector<Group> groups = tally_groups(group_of, samples.task->strata(samples, pool));
  if (groups.size() < 2) {
    throw InputError(
        fmt::format("fold {}: a validation part needs at least 2 {} to train on, found {}{}. {}, or remove "
                    "train.patience, train.select, metrics.threshold and predict.largest_component",
                    seeds.fold, samples.groups.empty() ? "samples" : "groups", groups.size(),
                    samples.first_copy.empty() ? "" : ", as copies of an image count as one",
                    settings.folds.train_fraction < 1 ? "Raise folds.train_fraction" : "Use more folds"));
  }

  constexpr int whole = 10'000;
  const int share = std::max(1, static_cast<int>(std::lround(settings.folds.validation_fraction * whole)));
  Random random(seeds.of("validation"));
  std::vector<int> part_of = balance_groups(settings.folds.stratify ? groups : tally_groups(group_of, {}),
                                            {.shares = {whole - share, share},
                                             .priority = Priority::sizes,
                                             .rarest_first = samples.task->has_several_labels},
                                            random);
  if (samples.task->classifies_samples)
    keep_classes_in_training(groups, samples.classes.size(), part_of, random);
  for (std::size_t i = 0; i < pool.size(); ++i) {
    (part_of[group_of[i]] == validation ? rows.validation : rows.train).push_back(pool[i]);
  }
  return rows;
}

}  // namespace

FoldRows rows_of_fold(const tasks::Samples& samples, const Split& split, const settings::Settings& settings,
                      const Seeds& seeds) {
  if (!settings.data.bags) return divide_rows(samples, split, settings, seeds);
  const Bags bags(samples);
  Split of_bags(bags.size());
  std::vector<std::vector<int>> members(bags.size());
  for (int row = 0; row < std::ssize(split); ++row) {
    of_bags[bags.index_of(row)] = split[row];
    members[bags.index_of(row)].push_back(row);
  }
  FoldRows rows = divide_rows(bags.as_samples(samples), of_bags, settings, seeds);
  for (std::vector<int>* part : {&rows.train, &rows.validation, &rows.held_out}) {
    for (const int bag : std::exchange(*part, {})) std::ranges::copy(members[bag], std::back_inserter(*part));
    std::ranges::sort(*part);
  }
  return rows;
}

FoldRows scored_rows(const tasks::Samples& samples, const settings::Settings& settings, FoldRows rows) {
  if (!settings.data.bags) return rows;
  const Bags bags(samples);
  return {bags.leaders_of(rows.train), bags.leaders_of(rows.validation), bags.leaders_of(rows.held_out)};
}

}  // namespace cleanfold::folds
