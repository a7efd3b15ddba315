#include <map>

#include "folds/leakage.hpp"
#include "folds/units.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

// 300 samples with four targets, or with labels of which the last is rare. Groups are of three.
Samples samples_for(const Task& task, std::uint64_t seed, bool grouped) {
  Random random(seed);
  Samples samples{.classes = {"a", "b", "c", "d"}, .task = &task};
  for (int row = 0; row < 300; ++row) {
    samples.ids.push_back(std::to_string(row));
    if (grouped) samples.groups.push_back(std::to_string(row / 3));
    if (task.target == Target::one_class)
      samples.labels.push_back(static_cast<int>(random.below(1 + random.below(4))));
    if (task.target == Target::one_class || task.has_masks) continue;
    for (const double share : {0.9, 0.3, 0.1, 0.04}) {
      const double draw = random.uniform();
      samples.targets.push_back(task.target == Target::numbers ? 1 / (draw + share)
                                                               : static_cast<double>(draw < share));
    }
  }
  return samples;
}

// The most that two of five folds differ in their number of rows that are `counted`.
int spread(const Split& split, const std::function<bool(int)>& counted) {
  std::vector<int> counts(5);
  for (int row = 0; row < std::ssize(split); ++row) counts[split[row]] += counted(row) ? 1 : 0;
  return std::ranges::max(counts) - std::ranges::min(counts);
}

bool keeps_groups(const Samples& samples, const std::vector<int>& rows) {
  std::map<std::string, int> sizes;
  for (const int row : rows) ++sizes[samples.groups[row]];
  return std::ranges::all_of(sizes, [](const auto& entry) { return entry.second == 3; });
}

TEST(Strata, EachLabelIsSpreadEvenly) {
  for (int seed = 0; seed < 10; ++seed) {
    const bool grouped = seed % 2 == 1;
    const Samples samples = samples_for(task_named("multilabel"), seed, grouped);
    const Split split = splits_of(samples, fold_settings(5, seed)).at(0);
    for (int label = 0; label < 4; ++label) {
      EXPECT_LE(spread(split, [&](int row) { return samples.targets[4 * row + label] == 1; }),
                grouped ? 2 : 1)
          << seed;
    }
    EXPECT_LE(spread(split, [](int) { return true; }), grouped ? 3 : 1) << seed;
  }
}

TEST(Strata, EachDecileOfATargetIsSpreadEvenly) {
  for (const int width : {1, 4}) {
    Samples samples = samples_for(task_named("regression"), 0, false);
    samples.classes.resize(width);
    samples.targets.resize(samples.size() * width);
    const Split split = splits_of(samples, fold_settings(5)).at(0);
    const auto last_target = [&](int row) { return samples.targets[(row + 1) * width - 1]; };
    std::vector<int> ranked = first_rows(300);
    std::ranges::sort(ranked, {}, last_target);
    for (auto first = ranked.begin(); first != ranked.end(); first += 30) {
      EXPECT_LE(spread(split, [&](int row) { return std::find(first, first + 30, row) != first + 30; }),
                width == 1 ? 0 : 2);
    }
  }
}

TEST(Strata, ARareLabelIsWarnedOf) {
  Samples samples = samples_for(task_named("multilabel"), 0, false);
  for (int row = 0; row < 300; ++row) samples.targets[4 * row + 3] = row < 2 ? 1 : 0;
  Problems problems;
  make_splits(samples, {}, fold_settings(5), problems);
  EXPECT_THAT(problems.warnings(), one_message_with("\"d\" (2 samples) is in 2"));
}

TEST(TrainFraction, TakesNestedSharesOfWholeGroupsAndValidatesWithinThem) {
  for (const Task* one : all_tasks()) {
    const Task& task = *one;
    const Samples samples = samples_for(task, 1, true);
    Settings settings = fold_settings(5);
    const Split split = splits_of(samples, settings).at(0);
    const FoldRows all = rows_of_fold(samples, split, settings, {});
    std::vector<int> smaller;
    for (const double fraction : {0.1, 0.25, 0.5, 0.9, 1.0}) {
      settings.folds.train_fraction = fraction;
      settings.train.patience.reset();
      const FoldRows rows = rows_of_fold(samples, split, settings, {});
      EXPECT_EQ(rows.held_out, all.held_out);
      EXPECT_NEAR(static_cast<double>(rows.train.size()), fraction * static_cast<double>(all.train.size()),
                  2);
      EXPECT_TRUE(std::ranges::includes(rows.train, smaller));
      EXPECT_TRUE(keeps_groups(samples, rows.train));
      smaller = rows.train;

      settings.train.patience = 1;
      const FoldRows parted = rows_of_fold(samples, split, settings, {});
      std::vector<int> both;
      std::ranges::merge(parted.train, parted.validation, std::back_inserter(both));
      EXPECT_EQ(both, rows.train);
      EXPECT_FALSE(parted.validation.empty());
      EXPECT_TRUE(keeps_groups(samples, parted.validation));
    }
  }
}

TEST(TrainFraction, KeepsTheShareOfEachClassAndAtLeastOneSample) {
  const Samples samples = samples_for(task_named("classification"), 2, false);
  Settings settings = fold_settings(5);
  const Split split = splits_of(samples, settings).at(0);
  const auto counts = [&](double fraction) {
    settings.folds.train_fraction = fraction;
    std::vector<double> found(4);
    for (const int row : rows_of_fold(samples, split, settings, {}).train) ++found[samples.labels[row]];
    return found;
  };
  for (const double fraction : {0.1, 0.3, 0.7}) {
    for (int label = 0; label < 4; ++label)
      EXPECT_NEAR(counts(fraction)[label], fraction * counts(1)[label], 1.5);
  }
  EXPECT_THAT(counts(0.001), testing::Each(1));
}

TEST(TrainFraction, IgnoresHeldOutTargets) {
  Samples samples = samples_for(task_named("regression"), 3, false);
  Settings settings = fold_settings(5);
  settings.folds.train_fraction = 0.5;
  settings.train.patience = 1;
  const Split split = splits_of(samples, settings).at(0);
  const FoldRows before = rows_of_fold(samples, split, settings, {});
  for (const int row : before.held_out) samples.targets[samples.classes.size() * row] = 1e6;
  const FoldRows after = rows_of_fold(samples, split, settings, {});
  EXPECT_EQ(after.train, before.train);
  EXPECT_EQ(after.validation, before.validation);
}

TEST(IdenticalSamples, AreNoNewsInAGraphOrWhereChanceExplainsThem) {
  Samples samples = samples_of({0, 1});
  const auto warnings = [&](double chance_pairs) {
    Problems problems;
    report_identical_samples(samples, {"same", "same"}, {{0, 1}}, problems, chance_pairs);
    return problems.warnings().size();
  };
  EXPECT_EQ(warnings(0.001), 1);
  EXPECT_EQ(warnings(0.5), 0);
  samples.nodes = {0, 1};
  EXPECT_EQ(warnings(0), 0);
}

}  // namespace
}  // namespace cleanfold::test
