#include "folds/units.hpp"

#include <set>

#include "folds/leaks.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using test::fold_settings;
using test::samples_of;
using test::splits_of;
using testing::ElementsAre;
using testing::IsEmpty;

// Sample i is a copy of sample i % `originals`.
Samples with_copies(int count, int originals) {
  std::vector<int> labels;
  std::vector<int> firsts;
  for (const int row : first_rows(count)) {
    firsts.push_back(row % originals);
    labels.push_back(firsts.back() % 2);
  }
  Samples samples = samples_of(labels);
  samples.first_copy = firsts;
  return samples;
}

TEST(Units, JoinTheGroupsThatShareAnImage) {
  Samples samples = samples_of({0, 1, 0, 1, 0, 1, 0, 1}, {"d", "c", "c", "a", "b", "B", "e", "f"});
  samples.first_of_group = {0, 1, 1, 3, 4, 4, 6, 7};
  EXPECT_THAT(units_of(samples, first_rows(8)), ElementsAre(3, 2, 2, 0, 1, 1, 4, 5));
  samples.first_copy = {0, 1, 0, 1, 4, 5, 6, 7};
  EXPECT_THAT(units_of(samples, first_rows(8)), ElementsAre(0, 0, 0, 0, 1, 1, 2, 3));
  EXPECT_THAT(units_of(samples, {0, 3, 7}), ElementsAre(0, 0, 1));
}

TEST(Units, AreNeverMoreThanHalfOfTheData) {
  Samples samples = samples_of({0, 1, 0, 1, 0, 1, 0});
  samples.first_copy = {0, 0, 0, 0, 4, 4, 6};
  EXPECT_THAT(units_of(samples, first_rows(7)), ElementsAre(0, 1, 2, 3, 4, 4, 5));
}

TEST(Copies, StayOnOneSideOfEverySplit) {
  const Samples samples = with_copies(120, 30);
  Settings settings = fold_settings(5);
  settings.folds.repeats = 3;
  settings.folds.train_fraction = 0.7;
  settings.train.select = "best";
  for (const Split& split : splits_of(samples, settings)) {
    for (int fold = 0; fold < 5; ++fold) {
      const FoldRows rows = rows_of_fold(samples, split, settings, {0, 0, fold});
      EXPECT_EQ(rows.held_out.size(), 24);
      for (const auto& part : {rows.train, rows.validation, rows.held_out}) {
        std::set<int> originals;
        for (const int row : part) originals.insert(row % 30);
        EXPECT_FALSE(part.empty());
        EXPECT_EQ(4 * originals.size(), part.size());
      }
    }
  }
}

TEST(Copies, OfTooFewImagesAreRefusedWithTheNumberOfFoldsThatFits) {
  EXPECT_THAT(test::error_from([] { splits_of(with_copies(40, 4), fold_settings(5)); }),
              testing::HasSubstr(R"(Set folds.k = 4, or remove the copies, such as "s4" of "s0")"));
}

TEST(Leaks, AreWhatAnyRepeatDivides) {
  Samples samples = samples_of({0, 1, 0, 1}, {"7", "8", "007", "9"});
  samples.first_of_group = {0, 1, 0, 3};
  samples.first_copy = {0, 1, 2, 1};
  EXPECT_THAT(find_leaks(samples, {{0, 1, 0, 1}}), IsEmpty());
  EXPECT_THAT(find_leaks(samples, {{0, 1, 0, 1}, {0, 0, 1, 1}}),
              ElementsAre(R"(copies of 1 image lie in different folds ("s1" and "s3"))",
                          R"(spellings of 1 group lie in different folds ("7" and "007"))"));
}

}  // namespace
}  // namespace cleanfold::test
