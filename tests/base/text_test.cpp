#include "base/text.hpp"

#include "base/encoding.hpp"
#include "base/problems.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using namespace std::string_view_literals;

TEST(Text, NaturalOrderIsTotal) {
  const std::vector<std::string> ordered{"",  "02", "2",   "10",  "99999999999999999999999",
                                         "a", "a9", "a9b", "a10", "é"};
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    for (std::size_t j = 0; j < ordered.size(); ++j) {
      EXPECT_EQ(natural_less(ordered[i], ordered[j]), i < j) << ordered[i] << " and " << ordered[j];
    }
  }
}

TEST(Text, SuggestsOnlyWhatIsNear) {
  const std::vector<std::string> names{"epochs", "label", "batch_size"};
  EXPECT_EQ(nearest("Lable", names), "label");
  EXPECT_EQ(nearest("batch", names), "batch_size");
  EXPECT_EQ(did_you_mean("epoch", names), " (did you mean \"epochs\"?)");
  EXPECT_EQ(did_you_mean("colour", names), "");
}

TEST(Text, SplitsAndLists) {
  EXPECT_THAT(split(",a,", ','), testing::ElementsAre("", "a", ""));
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(list_some({"a", "b", "c"}, 2), "a, b and 1 more");
  EXPECT_EQ(count_of(1, "fold") + ", " + count_of(0, "class", "classes"), "1 fold, 0 classes");
  EXPECT_EQ(csv_line({"a", "", "b,\"c\""}), "a,,\"b,\"\"c\"\"\"\n");
  EXPECT_EQ(align_columns({{"é", "1"}, {"abc", "2"}}), "é    1\nabc  2\n");
}

TEST(Text, RoundsBeforeChoosingAUnit) {
  EXPECT_EQ(format_seconds(8.24), "8.2 s");
  EXPECT_EQ(format_seconds(59.7), "1 min 00 s");
  EXPECT_EQ(format_seconds(7800), "2 h 10 min");
  EXPECT_EQ(format_bytes(512), "512 B");
  EXPECT_EQ(format_bytes(999'999), "1.0 MB");
}

TEST(Encoding, IsUtf8UnlessAMarkOrTheCallerSaysOtherwise) {
  for (const auto bytes : {"é\n"sv, "\xef\xbb\xbfé\r\n"sv, "\xff\xfe\xe9\0\n\0"sv, "\xfe\xff\0\xe9\0\r"sv,
                           "\xff\xfe\0\0\xe9\0\0\0\n\0\0\0"sv}) {
    EXPECT_EQ(to_utf8(bytes, "file"), "é\n");
  }
  EXPECT_EQ(to_utf8("", "file"), "");
  EXPECT_EQ(to_utf8("\xe9", "file", "windows-1251"), "й");
  EXPECT_EQ(to_utf8("\xef\xbb\xbfé", "file", "windows-1251"), "é");
  std::string many;
  while (many.size() < 3'000'000) many += "a€";
  EXPECT_TRUE(to_utf8(many, "file") == many);
}

TEST(Encoding, NamesTheLineOfOtherBytes) {
  for (const auto bytes : {"a\r\nb\xe9\n"sv, "a\nb\xc3"sv, "a\nb\0"sv})
    EXPECT_THAT(error_from([&] { to_utf8(bytes, "a.csv"); }),
                testing::HasSubstr("a.csv:2: expected text in utf-8"));
}

TEST(Problems, ListsEachErrorOnce) {
  Problems problems;
  problems.warn("harmless");
  EXPECT_NO_THROW(problems.throw_if_errors());
  for (const char* message : {"a", "b", "a"}) problems.error(message);
  EXPECT_EQ(error_from([&] { problems.throw_if_errors(); }), "2 problems:\n  a\n  b");
}

}  // namespace
}  // namespace cleanfold::test
