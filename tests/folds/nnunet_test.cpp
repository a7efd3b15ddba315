#include "folds/nnunet.hpp"

#include "base/json.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Samples cases_named(const std::vector<std::string>& ids) {
  return {.ids = ids, .task = &task_named("segmentation")};
}

Settings like_nnunet(int k) {
  Settings settings = fold_settings(k, 7);
  settings.folds.compatible = "nnunet";
  return settings;
}

TEST(Nnunet, DrawsItsDefaultSplitOfTwelveCases) {
  const Samples samples = cases_named({"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"});
  EXPECT_THAT(splits_of(samples, like_nnunet(5)).at(0), ElementsAre(0, 3, 4, 0, 3, 4, 2, 1, 0, 2, 1, 1));
  EXPECT_THAT(error_from([&] { splits_of(samples, like_nnunet(13)); }),
              HasSubstr("Set folds.k to 12 or less"));
}

TEST(Nnunet, WritesAndReadsWhatScikitLearnDraws) {
  const Json cases = read_json(reference_dir("folds") / "nnunet.json");
  ASSERT_FALSE(cases.empty());
  const Scratch scratch;
  for (const Json& example : cases) {
    Samples samples = cases_named(example["names"]);
    for (std::string& id : samples.ids) id.insert(0, "imagesTr/").append("_0000.nii.gz");
    Settings settings = like_nnunet(static_cast<int>(example["splits"].size()));
    const Split split = splits_of(samples, settings).at(0);
    EXPECT_EQ(parse_json(nnunet_splits_json(samples, split), ""), example["splits"]);
    settings = default_settings();
    settings.folds.file = scratch.write("splits_final.json", example["splits"].dump());
    EXPECT_EQ(splits_of(samples, settings).at(0), split);
  }
}

TEST(Nnunet, NeverDividesAGroup) {
  Samples samples = cases_named({"a", "b", "c", "d"});
  samples.groups = {"p", "p", "p", "q"};
  EXPECT_THAT(error_from([&] { splits_of(samples, like_nnunet(2)); }), HasSubstr("\"p\" (folds 0, 1)"));
}

class SplitsFile : public testing::Test {
 protected:
  Split read(const std::string& text) {
    Settings settings = default_settings();
    settings.folds.file = scratch.write("s.json", text);
    return splits_of(samples, settings).at(0);
  }
  std::string error(const std::string& text) {
    return error_from([&] { read(text); });
  }

  Scratch scratch;
  Samples samples = cases_named({"x/a.nii.gz", "7", "007"});
  const std::string clean =
      R"([{"train": ["a"], "val": ["7", "007"]}, {"train": ["7", "007"], "val": ["a"]}])";
};

TEST_F(SplitsFile, IsReadHoweverItWasSaved) {
  std::string utf16 = "\xff\xfe";
  for (const char c : clean + "\r\n") utf16 += {c, '\0'};
  for (
      const std::string& text :
      {clean, "\xef\xbb\xbf" + clean, utf16,
       std::string(
           R"([{"train": ["x\\a.nii.gz"], "val": [7, " 007 "]}, {"train": [7, "007"], "val": ["y/a.nii"]}])")}) {
    EXPECT_THAT(read(text), ElementsAre(1, 0, 0));
  }
}

TEST_F(SplitsFile, MustBeAPartitionWithItsComplements) {
  const auto with_first = [&](const std::string& fold) {
    return error("[" + fold + R"(, {"train": ["7", "007"], "val": ["a"]}])");
  };
  EXPECT_THAT(with_first(R"({"train": ["a"], "val": ["7"]})"), HasSubstr("\"007\" is in none"));
  EXPECT_THAT(with_first(R"({"train": ["a"], "val": ["7", "007", "a"]})"), HasSubstr("of folds 0 and 1"));
  EXPECT_THAT(with_first(R"({"train": ["7"], "val": ["7", "007"]})"),
              HasSubstr(R"("x/a.nii.gz" is in neither, "7" is in both)"));
  EXPECT_THAT(with_first(R"({"train": ["a"], "val": ["7", "07"]})"), HasSubstr("1 other name: \"07\""));
  EXPECT_THAT(with_first(R"({"train": ["a"], "test": ["7"]})"), HasSubstr("fold 0: expected \"val\""));
  EXPECT_THAT(error("{}"), HasSubstr("found a JSON object"));
  EXPECT_THAT(error(std::string(1000, '[')), HasSubstr("nested deeper"));
  samples.groups = {"p", "p", "q"};
  EXPECT_THAT(error(clean), HasSubstr("expected each group in one fold"));
}

TEST_F(SplitsFile, DoesNotGuessBetweenSamplesOfOneStem) {
  samples = cases_named({"x/a.png", "y/a.png"});
  EXPECT_THAT(error(R"([{"train": ["a"], "val": ["y/a.png"]}, {"train": ["y/a.png"], "val": ["a"]}])"),
              HasSubstr("other name"));
  EXPECT_THAT(read(nnunet_splits_json(samples, {1, 0})), ElementsAre(1, 0));
}

TEST_F(SplitsFile, IsReadRightOrRefusedWhenDamaged) {
  constexpr std::string_view telling = "[]{}\",:a07 \\\xff";
  Random random(0);
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string text = clean;
    text.replace(random.below(text.size()), random.below(6), random.below(2),
                 telling[random.below(telling.size())]);
    try {
      EXPECT_THAT(read(text), ElementsAre(1, 0, 0)) << text;
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 500);
}

}  // namespace
}  // namespace cleanfold::test
