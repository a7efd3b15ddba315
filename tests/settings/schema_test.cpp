#include "settings/schema.hpp"

#include "settings/write.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

TEST(Schema, EachSettingIsDeclaredOnceDescribedAndValidByDefault) {
  const std::string reference = settings_reference();
  Settings settings = default_settings();
  for (const Declaration& declaration : declarations()) {
    SCOPED_TRACE(declaration.key());
    EXPECT_EQ(find_declaration(declaration.key()), &declaration);
    EXPECT_FALSE(declaration.description.empty());
    EXPECT_EQ(declaration.assign(settings, declaration.initial), std::nullopt);
    EXPECT_THAT(reference, testing::HasSubstr("| `" + declaration.key() + "` |"));
  }
}

TEST(Schema, SettingsSurviveJsonText) {
  Settings settings = default_settings();
  settings.seed = -(std::int64_t{1} << 62) - 1;
  settings.train.clip_norm = 0.1;
  settings.data.group.declined = true;
  const Json written = settings_to_json(settings);
  EXPECT_EQ(settings_to_json(settings_from_json(parse_json(json_line(written), "job"))), written);
  EXPECT_THAT(error_from([] { settings_from_json({{"seed", "x"}}); }),
              testing::HasSubstr("stored setting seed"));
}

TEST(Schema, FeaturesThatAnOlderRunIgnoredAreDropped) {
  Json stored = {{"data.features", {"age"}}};
  EXPECT_EQ(settings_from_json(stored).data.features.size(), 1);
  stored["data.input"] = "image";
  EXPECT_TRUE(settings_from_json(stored).data.features.empty());
  stored["data.bags"] = false;
  EXPECT_EQ(settings_from_json(stored).data.features.size(), 1);
}

TEST(Schema, OnlyWhatCanChangeAResultIsADifference) {
  Settings after = default_settings();
  after.run.retries = 9;
  after.train.momentum = 0.9;
  after.train.lr = 0.01;
  EXPECT_THAT(describe(result_differences(default_settings(), after)),
              testing::ElementsAre("train.lr: was 0.001, is now 0.01"));
}

}  // namespace
}  // namespace cleanfold::test
