#include "datasets/tables/group_spelling.hpp"

#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Names = std::vector<std::string>;

std::string lost_digits(const Names& ids) {
  Table table("t.csv", {"patient"});
  for (const std::string& id : ids) table.add_row({id}, table.rows() + 2);
  return describe_lost_digits(table, 0);
}

TEST(GroupSpelling, JoinsWhatMayBeOnePatient) {
  for (const Names& names :
       {Names{"7", "0007", "7.0", "07.00", "'007", "7.0E+00", "\uff17"}, Names{"0", "000", "0.0"},
        Names{"1.1", "1.10"}, Names{"P7", "p 007", "P-07", "p_7"}, Names{"2-01", "02_1"},
        Names{"Jos\u00e9", "Jose\u0301", "JOS\u00c9"}, Names{"\ud55c", "\u1112\u1161\u11ab"},
        Names{"123450000000", "1.23450E+11", "1,2345E+11"}, Names{"100000", "1e+05"}}) {
    EXPECT_EQ(join_spellings(names), std::vector(names.size(), 0)) << names[0];
  }
}

TEST(GroupSpelling, KeepsOtherPatientsApart) {
  EXPECT_THAT(
      join_spellings({"7",         "70",    "700",  "-7",      "7.5",  "7.05", "75",  "1-11", "11-1", "111",
                      "12E3",      "12000", "P10",  "P1",      "P100", "P101", "P11", "A",    "A-",   "Jose",
                      "Jos\u00e9", "\xe9",  "\xe8", "1.5E+00", "1",    "",     "",    "7"}),
      IsEmpty());
}

TEST(GroupSpelling, PointsEachSampleToTheFirstOfItsGroup) {
  EXPECT_THAT(join_spellings({"b", "07", "b", "7", "", ""}), ElementsAre(0, 1, 0, 1, 4, 5));
}

TEST(LostDigits, AreThoseThatNoOtherRowVouchesFor) {
  EXPECT_THAT(
      lost_digits({"123456789012", "1.23457E+11"}),
      HasSubstr(R"(t.csv:3: column "patient": expected an id with all its digits, found "1.23457E+11".)"));
  EXPECT_THAT(lost_digits({"1.2345E+11", "1.2346E+11", "1.2E+11"}), HasSubstr("and 2 more such"));
  EXPECT_NE(lost_digits({"1.23457e+06", "1234567"}), "");
  EXPECT_NE(lost_digits({"1.2345E+11", "123450000000", "123450000001"}), "");
  EXPECT_NE(lost_digits({"1.2345E+11", "123450000000", "123449999999"}), "");

  EXPECT_EQ(lost_digits({"1.2345E+11", "123450000000", "123451000000", "123449000000"}), "");
  EXPECT_EQ(lost_digits({"99999", "1e+05", "100001"}), "");
  EXPECT_EQ(lost_digits({"1.23456789012E+11", "7.000000000000000000e+00", "12E3"}), "");
}

}  // namespace
}  // namespace cleanfold::test
