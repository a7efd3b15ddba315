#include <map>
#include <set>

#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::set<std::set<int>> partition_of(const Split& split) {
  std::vector<std::set<int>> folds(fold_count(split));
  for (int row = 0; row < std::ssize(split); ++row) folds[split[row]].insert(row);
  return {folds.begin(), folds.end()};
}

// The largest difference between two folds' counts of a class, or of all samples for -1.
int spread_of(const Samples& samples, const Split& split, int label) {
  std::vector<int> counts(fold_count(split));
  for (std::size_t i = 0; i < split.size(); ++i)
    counts[split[i]] += label < 0 || samples.labels[i] == label ? 1 : 0;
  return std::ranges::max(counts) - std::ranges::min(counts);
}

Problems problems_of(const Samples& samples, const Settings& settings,
                     const std::vector<std::string>& supplied = {}) {
  Problems problems;
  const auto splits = make_splits(samples, supplied, settings, problems);
  EXPECT_NE(splits.empty(), problems.errors().empty());
  return problems;
}

Settings from_column() {
  Settings settings = default_settings();
  settings.folds.column = "fold";
  return settings;
}

TEST(Split, CoversAllSamplesKeepsGroupsWholeAndIsRepeatable) {
  for (int seed = 0; seed < 60; ++seed) {
    const int k = 2 + seed % 7;
    const Samples samples = random_samples(seed, k + seed / 3, 1 + seed % 20, 2 + seed % 4);
    Settings settings = fold_settings(k, seed);
    settings.folds.stratify = seed % 2 == 0;
    const Split split = splits_of(samples, settings)[0];
    ASSERT_EQ(split.size(), samples.size());
    EXPECT_EQ(fold_count(split), k);
    EXPECT_EQ(std::set(split.begin(), split.end()).size(), k);
    std::map<std::string, int> fold_of;
    for (std::size_t i = 0; i < split.size(); ++i) {
      EXPECT_EQ(fold_of.emplace(samples.groups[i], split[i]).first->second, split[i]);
    }
    EXPECT_EQ(splits_of(samples, settings)[0], split);
  }
}

TEST(Split, WithoutGroupsFoldsDifferByAtMostOneSample) {
  for (int seed = 0; seed < 60; ++seed) {
    const Samples samples = samples_of(random_samples(seed, 10 + 3 * seed, 1, 2 + seed % 5).labels);
    Settings settings = fold_settings(2 + seed % 9, seed);
    const Split stratified = splits_of(samples, settings)[0];
    for (int label = -1; label < std::ssize(samples.classes); ++label)
      EXPECT_LE(spread_of(samples, stratified, label), 1);
    settings.folds.stratify = false;
    EXPECT_LE(spread_of(samples, splits_of(samples, settings)[0], -1), 1);
  }
}

TEST(Split, UnstratifiedFoldsIgnoreTheLabels) {
  Samples samples = random_samples(0, 40, 6, 3);
  Settings settings = fold_settings(4);
  settings.folds.stratify = false;
  const Split split = splits_of(samples, settings)[0];
  EXPECT_LE(spread_of(samples, split, -1), 1);
  std::ranges::reverse(samples.labels);
  EXPECT_EQ(splits_of(samples, settings)[0], split);
}

TEST(Split, AGroupsFoldDoesNotDependOnTheOrderOfRows) {
  Samples samples = random_samples(0, 40, 6, 3);
  Split split = splits_of(samples, fold_settings(4))[0];
  std::ranges::reverse(samples.labels);
  std::ranges::reverse(samples.groups);
  std::ranges::reverse(split);
  EXPECT_EQ(splits_of(samples, fold_settings(4))[0], split);
}

// A change here changes the folds of every experiment.
TEST(Split, IsPinned) {
  const Samples grouped = random_samples(1, 12, 3, 2);
  EXPECT_THAT(splits_of(grouped, fold_settings(3, 7))[0],
              ElementsAre(0, 2, 1, 0, 0, 2, 1, 1, 1, 2, 2, 2, 1, 0, 0, 0, 0, 0, 2, 2, 2, 1, 1, 1));
  EXPECT_THAT(splits_of(samples_of(grouped.labels), fold_settings(3, 7))[0],
              ElementsAre(0, 2, 0, 2, 2, 1, 1, 1, 1, 1, 2, 2, 2, 0, 0, 0, 1, 1, 2, 0, 2, 0, 0, 1));
}

TEST(Split, RepeatsDifferAndDoNotDependOnTheirNumber) {
  const Samples grouped = random_samples(2, 12, 30, 2);
  for (const Samples& samples : {grouped, samples_of(grouped.labels)}) {
    Settings settings = fold_settings(3);
    settings.folds.repeats = 5;
    std::vector<Split> five = splits_of(samples, settings);
    std::set<std::set<std::set<int>>> partitions;
    for (const Split& split : five) partitions.insert(partition_of(split));
    EXPECT_EQ(partitions.size(), 5);
    settings.folds.repeats = 3;
    five.resize(3);
    EXPECT_EQ(splits_of(samples, settings), five);
  }
}

TEST(Split, SeedsDiffer) {
  const Samples samples = random_samples(3, 40, 6, 3);
  std::set<std::set<std::set<int>>> partitions;
  for (int seed = 0; seed < 10; ++seed)
    partitions.insert(partition_of(splits_of(samples, fold_settings(5, seed))[0]));
  EXPECT_EQ(partitions.size(), 10);
}

TEST(Split, WarnsOfRepeatsThatCannotDiffer) {
  Settings settings = fold_settings(2);
  settings.folds.repeats = 3;
  EXPECT_THAT(problems_of(samples_of({0, 1, 0, 1}, {"a", "a", "b", "b"}), settings).warnings(),
              one_message_with("folds.repeats = 3", "only 1 balanced split of 2 groups"));
}

TEST(Split, RefusesMoreFoldsThanGroupsOrSamples) {
  EXPECT_THAT(problems_of(samples_of({0, 1, 0, 1}, {"a", "a", "b", "c"}), fold_settings(4)).errors(),
              one_message_with("folds.k = 4", "3 groups", "Set folds.k to 3 or less"));
  EXPECT_THAT(problems_of(samples_of({0, 1, 0}), fold_settings(5)).errors(),
              one_message_with("folds.k = 5", "3 samples"));
}

TEST(Split, WarnsOfARareClassWithCounts) {
  const Samples samples = samples_of({0, 0, 0, 1, 1, 1}, {"a", "b", "c", "a", "a", "b"});
  EXPECT_THAT(problems_of(samples, fold_settings(3)).warnings(),
              one_message_with("3 folds", "\"c1\" (3 samples in 2 groups) is in 2", "Lower folds.k"));
  EXPECT_THAT(problems_of(samples_of(samples.labels), fold_settings(3)).warnings(), IsEmpty());
}

TEST(Split, WarnsOfAClassThatAFoldCannotTrainOn) {
  EXPECT_THAT(problems_of(samples_of({0, 0, 0, 1}), fold_settings(2)).warnings(),
              testing::Contains(testing::HasSubstr("\"c1\" (1 sample) is all in fold 1")));
}

TEST(Split, LeavesEachGroupOutInNaturalOrder) {
  Settings settings = default_settings();
  settings.folds.leave_one_group_out = true;
  EXPECT_THAT(splits_of(samples_of({0, 1, 0, 1}, {"p10", "p2", "p10", "p9"}), settings),
              ElementsAre(Split{2, 0, 2, 1}));
  EXPECT_THAT(problems_of(samples_of({0, 1}, {"a", "a"}), settings).errors(),
              one_message_with("2 groups", "found 1"));
}

TEST(Split, NumbersSuppliedFoldsInNaturalOrder) {
  Problems problems;
  const Samples samples = samples_of({0, 1, 0, 1});
  EXPECT_THAT(make_splits(samples, {"2", "0", "1", " 2"}, from_column(), problems),
              ElementsAre(Split{2, 0, 1, 2}));
  EXPECT_THAT(make_splits(samples, {"10", "9", "b", "a"}, from_column(), problems),
              ElementsAre(Split{1, 0, 3, 2}));
}

TEST(Split, RefusesBadSuppliedFolds) {
  const Samples samples = samples_of({0, 1, 0, 1, 0}, {"a", "a", "b", "b", "c"});
  EXPECT_THAT(problems_of(samples, from_column(), {"x", "x", "x", "x", "x"}).errors(),
              one_message_with("folds.column = \"fold\"", "only \"x\""));
  EXPECT_THAT(problems_of(samples, from_column(), {"0", "0", "1", "1", ""}).errors(),
              one_message_with("1 sample", "s4"));
  EXPECT_THAT(problems_of(samples, from_column(), {"1", "2", "2", "3", "3"}).errors(),
              one_message_with("2 groups", "\"a\" (folds 1, 2), \"b\" (folds 2, 3)."));
}

}  // namespace
}  // namespace cleanfold::test
