#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "folds/balance.hpp"
#include "folds/numbering.hpp"
#include "folds/split.hpp"

namespace cleanfold {
namespace {

constexpr int training = 0;
constexpr int validation = 1;

// Without groups, each row is one.
std::vector<int> groups_of_rows(const Samples& samples, const std::vector<int>& rows) {
  if (samples.groups.empty()) {
    std::vector<int> numbers(rows.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
  std::vector<std::string> names;
  for (const int row : rows) names.push_back(samples.groups[row]);
  return number_texts(names).numbers;
}

// Takes back the validation groups that hold a class which training would lack, and makes up for them with
// groups that training can spare. Changes nothing if that would leave no validation part.
void keep_classes_in_training(const std::vector<Group>& groups, std::size_t classes,
                              std::vector<int>& part_of, Random& random) {
  std::vector<int> trained(classes);
  const auto book = [&](int group, int sign) {
    for (const auto [label, count] : groups[group].counts) trained[label] += sign * count;
  };
  std::vector<int> order(groups.size());
  std::iota(order.begin(), order.end(), 0);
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

}  // namespace

FoldRows rows_of_fold(const Samples& samples, const Split& split, const Settings& settings,
                      const Seeds& seeds) {
  FoldRows rows;
  for (int row = 0; row < std::ssize(split); ++row) {
    (split[row] == seeds.fold ? rows.held_out : rows.train).push_back(row);
  }
  if (!settings.validates()) return rows;

  const std::vector<int> pool = std::exchange(rows.train, {});
  const std::vector<int> group_of = groups_of_rows(samples, pool);
  std::vector<int> labels;
  for (const int row : pool) labels.push_back(samples.labels[row]);
  const std::vector<Group> groups = tally_groups(group_of, labels);
  if (groups.size() < 2) {
    throw InputError(fmt::format(
        "fold {}: a validation part needs at least 2 {} to train on, found {}. Use more folds, or remove "
        "train.patience and train.select",
        seeds.fold, samples.groups.empty() ? "samples" : "groups", groups.size()));
  }

  constexpr int whole = 10'000;
  const int share = std::max(1, static_cast<int>(std::lround(settings.folds.validation_fraction * whole)));
  Random random(seeds.of("validation"));
  std::vector<int> part_of =
      balance_groups(settings.folds.stratify ? groups : tally_groups(group_of, {}),
                     {.shares = {whole - share, share}, .priority = Priority::sizes}, random);
  keep_classes_in_training(groups, samples.classes.size(), part_of, random);
  for (std::size_t i = 0; i < pool.size(); ++i) {
    (part_of[group_of[i]] == validation ? rows.validation : rows.train).push_back(pool[i]);
  }
  return rows;
}

}  // namespace cleanfold
