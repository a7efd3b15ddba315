#include <cmath>

#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using testing::IsEmpty;
using testing::IsNan;

class Features : public Loading {
 protected:
  /// A table of one feature, with `count` rows that go through `cells`.
  fs::path column(const std::string& name, const std::vector<std::string>& cells, std::size_t count = 0) {
    std::string text = name + ",label\n";
    for (std::size_t row = 0; row < std::max(count, cells.size()); ++row) {
      text += fmt::format("{},{}\n", cells[row % cells.size()], row % 2);
    }
    return csv(text);
  }
  static std::vector<std::string> numbered(const std::string& prefix, int count) {
    std::vector<std::string> cells;
    for (int i = 0; i < count; ++i) cells.push_back(prefix + std::to_string(i));
    return cells;
  }
};

TEST_F(Features, TextBecomesCategoriesAndGapsBecomeNan) {
  const Dataset dataset = load(csv("age;site;label\n61,5;s10;x\n;s9;y\nNA;;x\n-;s9;y\n3;n/a;x\n"));
  EXPECT_THAT(values(dataset), ElementsAre(61.5, 1, IsNan(), 0, IsNan(), IsNan(), IsNan(), 0, 3, IsNan()));
  EXPECT_EQ(dataset.features.at(0).name, "age");
  EXPECT_THAT(dataset.features.at(0).categories, IsEmpty());
  EXPECT_THAT(dataset.features.at(1).categories, ElementsAre("s9", "s10"));
  EXPECT_THAT(dataset.notes, AllOf(Contains(HasSubstr("categories in \"site\" (s9, s10)")),
                                   Contains(HasSubstr(R"(3 in "age", 2 in "site")"))));
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

TEST_F(Features, EverySpellingOfAGapIsTheSameData) {
  const auto hashes = load(column("a", {"1", "", "2"})).content_hashes;
  for (const char* gap : {"NaN", "-nan", "#N/A", "NULL", "None", "?", "."}) {
    EXPECT_EQ(load(column("a", {"1", gap, "2"})).content_hashes, hashes) << gap;
  }
}

TEST_F(Features, WordsThatMayMeanSomethingStayCategories) {
  EXPECT_THAT(load(column("a", {"+", "-"}, 4)).features.at(0).categories, ElementsAre("+", "-"));
  EXPECT_THAT(load(column("a", {"none", "mild"}, 4)).features.at(0).categories, ElementsAre("mild", "none"));
  EXPECT_THAT(load(column("a", {"1", "2a", "2b"}, 6)).features.at(0).categories,
              ElementsAre("1", "2a", "2b"));
}

TEST_F(Features, SpellingsOfOneCategoryAreJoinedWithAWarning) {
  const Dataset dataset = load(column("sex", {"male", "MALE", "female", "male", "fe male", "female"}));
  EXPECT_THAT(dataset.features.at(0).categories, ElementsAre("female", "male"));
  EXPECT_THAT(values(dataset), ElementsAre(1, 1, 0, 1, 0, 0));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr(R"("male" and "MALE")")));
  load(column("city", {"Zürich", "Zurich"}, 4));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("look alike")));
}

TEST_F(Features, NumbersWithStrayWordsAreNeverCategories) {
  EXPECT_THAT(errors(column("a", {"1", "2", "1", "12 mm"})),
              HasSubstr(R"(t.csv:5: column "a": expected a number, found "12 mm")"));
  std::vector<std::string> censored = numbered("1", 8);
  censored.resize(20, "<5");
  EXPECT_THAT(errors(column("a", censored)), HasSubstr("found the limit \"<5\""));
  EXPECT_THAT(errors(column("a", {"", "NA"})), HasSubstr("found only empty cells"));
}

TEST_F(Features, IdsAndFreeTextAreNeverCategories) {
  EXPECT_THAT(errors(column("name", numbered("n", 4))), HasSubstr("set data.id = \"name\""));
  EXPECT_THAT(errors(column("remark", numbered("seen by ", 30), 40)),
              HasSubstr("30 different texts in 40 rows"));
  EXPECT_THAT(errors(column("code", numbered("c", 1001), 3000)), HasSubstr("1001 different texts"));
  const fs::path file = column("subject", numbered("S", 12), 48);
  EXPECT_THAT(errors(file), HasSubstr("set data.group = \"subject\""));
  settings.data.features = {"subject"};
  EXPECT_EQ(load(file).features.at(0).categories.size(), 12);
}

TEST_F(Features, ARunningNumberIsWarnedOf) {
  load(column("ID", numbered("", 4)));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("looks like an id")));
  load(column("site_id", numbered("", 2), 4));
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

TEST_F(Features, TextThatRestatesTheLabelIsWarnedOf) {
  load(column("finding", {"benign", "malignant"}, 30));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("gives the label away")));
  load(column("side", {"left", "right", "right"}, 30));
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

TEST_F(Features, CategoriesAreOtherDataThanTheirCodes) {
  const Dataset numbers = load(column("a", {"0", "1"}));
  const Dataset words = load(column("a", {"no", "yes"}));
  EXPECT_EQ(numbers.content_hashes, words.content_hashes);
  EXPECT_NE(numbers.other_hashes, words.other_hashes);
}

TEST_F(Features, KnowHowManyRowsAgreeByChance) {
  EXPECT_DOUBLE_EQ(load(csv("a,b,label\n0,u,x\n0,,y\n1,u,x\n1,,y\n")).chance_pairs, 6.0 / 3 / 3);
}

}  // namespace
}  // namespace cleanfold::test
