#include <set>

#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

Settings validating(double fraction) {
  Settings settings = default_settings();
  settings.train.patience = 3;
  settings.folds.validation_fraction = fraction;
  return settings;
}

template <class T>
std::set<T> values_at(const std::vector<T>& values, const std::vector<int>& rows) {
  std::set<T> found;
  for (const int row : rows) found.insert(values[row]);
  return found;
}

TEST(Validation, IsEmptyUnlessAskedFor) {
  const FoldRows rows = rows_of_fold(samples_of({0, 1, 0, 1}), {1, 0, 2, 1}, default_settings(), {.fold = 1});
  EXPECT_THAT(rows.train, testing::ElementsAre(1, 2));
  EXPECT_THAT(rows.validation, testing::IsEmpty());
  EXPECT_THAT(rows.held_out, testing::ElementsAre(0, 3));
}

TEST(Validation, TakesItsFractionInWholeGroupsAndNeverSeesHeldOutLabels) {
  for (int seed = 0; seed < 24; ++seed) {
    Samples samples = random_samples(seed, 60, 6, 2 + seed % 5);
    if (seed % 3 == 0) samples.groups.clear();
    const double fraction = 0.1 * (1 + seed % 5);
    Settings settings = validating(fraction);
    settings.folds.stratify = seed % 4 != 0;
    const Split split = splits_of(samples, settings)[0];
    const Seeds seeds{seed, 0, seed % 5};
    const FoldRows rows = rows_of_fold(samples, split, settings, seeds);

    std::vector<int> all;
    std::size_t groups = 0;
    for (const auto& part : {rows.train, rows.validation, rows.held_out}) {
      EXPECT_TRUE(std::ranges::is_sorted(part));
      all.insert(all.end(), part.begin(), part.end());
      if (!samples.groups.empty()) groups += values_at(samples.groups, part).size();
    }
    EXPECT_EQ(all.size(), samples.size());
    EXPECT_EQ(std::set(all.begin(), all.end()).size(), samples.size());
    EXPECT_EQ(groups, samples.groups.empty() ? 0 : 60);
    EXPECT_NEAR(rows.validation.size(), fraction * static_cast<double>(samples.size() - rows.held_out.size()),
                3);

    for (const int row : rows.held_out) samples.labels[row] = 0;
    EXPECT_EQ(rows_of_fold(samples, split, settings, seeds).validation, rows.validation);
  }
}

TEST(Validation, IsStratified) {
  std::vector<int> labels(101);
  std::fill_n(labels.begin(), 10, 1);
  Split split(101, 1);
  split.back() = 0;
  const FoldRows rows = rows_of_fold(samples_of(labels), split, validating(0.2), {});
  EXPECT_EQ(rows.validation.size(), 20);
  EXPECT_EQ(std::ranges::count_if(rows.validation, [](int row) { return row < 10; }), 2);
}

TEST(Validation, KeepsItsSizeWhenEveryClassIsTiny) {
  std::vector<int> labels;
  Split split;
  for (int i = 0; i < 300; ++i) {
    labels.push_back(i / 3);
    split.push_back(i % 3);
  }
  const FoldRows rows = rows_of_fold(samples_of(labels), split, validating(0.2), {});
  EXPECT_NEAR(rows.validation.size(), 40, 3);
  EXPECT_EQ(values_at(labels, rows.train).size(), 100);
}

TEST(Validation, LeavesEveryClassInTraining) {
  const Samples samples = samples_of({0, 0, 0, 0, 0, 1, 2, 3}, {"x", "a", "a", "b", "b", "c", "d", "e"});
  for (int seed = 0; seed < 40; ++seed) {
    Settings settings = validating(0.5);
    settings.folds.stratify = seed % 2 == 0;
    const FoldRows rows = rows_of_fold(samples, {0, 1, 1, 1, 1, 1, 1, 1}, settings, {.seed = seed});
    EXPECT_EQ(values_at(samples.labels, rows.train).size(), 4);
    EXPECT_EQ(rows.validation.size(), 2);
  }
}

TEST(Validation, NeedsTwoGroups) {
  const Samples samples = samples_of({0, 1, 0, 1}, {"a", "a", "b", "b"});
  EXPECT_THAT(error_from([&] { rows_of_fold(samples, {0, 0, 1, 1}, validating(0.2), {}); }),
              testing::AllOf(testing::HasSubstr("fold 0"), testing::HasSubstr("at least 2 groups")));
}

}  // namespace
}  // namespace cleanfold::test
