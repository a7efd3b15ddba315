#include "tests/datasets/masks.hpp"

namespace cleanfold::test {
namespace {

TEST_F(Masks, LieOnTheirScansHoweverEitherIsStored) {
  expect_cases("scans", 60);
}

TEST_F(Masks, InNrrdAndMetaImage) {
  expect_cases("itk", 24);
}

TEST_F(Masks, OfImagesAreGreysIndicesOrColours) {
  expect_cases("pictures", 17);
}

TEST_F(Masks, FollowTheirImagesThroughPreprocessing) {
  expect_cases("preprocessing", 7);
}

TEST_F(Masks, PlacementLeadsBackToTheOriginalGrid) {
  settings.preprocess.spacing = {1, 1, 1};
  settings.preprocess.size = {7, 10, 6};
  const MaskCache masks(load(pair("image.nii", "mask.nii")).masks);
  EXPECT_THAT(masks.placement(0),
              testing::FieldsAre(ElementsAre(4, 5, 6), ElementsAre(12, 10, 3), ElementsAre(-2, 0, 1)));
  EXPECT_THAT(test::error_from([&] { masks.encode(0, masks.prepared(0)); }),
              HasSubstr("420 classes for a mask of 120"));
}

TEST_F(Masks, CountsAndPositionsAreOfTheSample) {
  settings.preprocess.size = {20, 30};
  settings.preprocess.fit = "crop_pad";
  const MaskCache masks(load(pair("photo.png", "sparse.png")).masks);
  EXPECT_THAT(masks.class_counts(0), ElementsAre(397, 3));
  EXPECT_THAT(masks.positions_of(0, 1), ElementsAre(5, 6, 7));
  std::vector<int> in_each_quarter(4);
  for (const std::int64_t position : masks.positions_of(0, 0)) {
    EXPECT_EQ(masks.prepared(0)[position], 0);
    ++in_each_quarter.at(position / 150);
  }
  EXPECT_THAT(in_each_quarter, testing::Each(16));
}

TEST_F(Masks, ATableJoinsNamesAndIgnoresValues) {
  const fs::path table = pair("image.png", "grey.png");
  const Dataset plain = load(table);
  const Classes flat = copy_of(MaskCache(plain.masks).original(0));
  const auto renumbered = [&](const Classes& numbers) {
    Classes classes;
    for (const std::uint8_t number : flat) classes.push_back(numbers[number]);
    return classes;
  };
  settings.data.classes = {{"glass", {{"0"}}}, {"cell", {{"255", "128"}}}};
  const Dataset joined = load(table);
  EXPECT_THAT(joined.samples.classes, ElementsAre("glass", "cell"));
  EXPECT_THAT(joined.notes,
              Contains(HasSubstr(fmt::format("cell = 255, 128 ({:.3g}%)",
                                             100 - static_cast<double>(std::ranges::count(flat, 0)) / 0.7))));
  EXPECT_EQ(copy_of(MaskCache(joined.masks).prepared(0)), renumbered({0, 1, 1}));
  EXPECT_NE(joined.other_hashes, plain.other_hashes);
  EXPECT_EQ(joined.cache, plain.cache);

  settings.data.classes = {};
  settings.data.ignore_label = {{"128"}};
  EXPECT_EQ(copy_of(MaskCache(load(table).masks).prepared(0)), renumbered({0, ignored_class, 1}));

  settings.data.classes = {{"sky", {{"#808080"}}}, {"road", {{"#804080"}}}, {"car", {{"#00008e"}}}};
  settings.data.ignore_label = {{"#000000"}};
  EXPECT_EQ(copy_of(MaskCache(load(pair("image.png", "palette.png")).masks).prepared(0)),
            renumbered({0, 1, ignored_class}));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("no mask has the class \"car\"")));
}

TEST_F(Masks, BadTablesAreRefused) {
  const fs::path table = pair("image.png", "grey.png");
  settings.data.classes = {{"glass", {{"0"}}}, {"cell", {{"255"}}}};
  EXPECT_THAT(errors(table), AllOf(HasSubstr("t.csv:2: column \"mask\""), HasSubstr("(0, 255), found 128")));
  EXPECT_EQ(load(table, Depth::headers).samples.classes.size(), 2);
  settings.data.ignore_label = {{"#ffffff"}};
  EXPECT_THAT(errors(table), HasSubstr("data.classes: 255 stands for both data.ignore_label and \"cell\""));
  settings.data.classes.pop_back();
  EXPECT_THAT(errors(table), HasSubstr("expected 2 to 255 classes"));
}

TEST_F(Masks, DoubtfulOnesAreRefusedWithTheReason) {
  for (const auto& [image, mask, reason] : std::vector<std::array<std::string, 3>>{
           {"image.nii", "identity.nii", "the size but not the position or direction of its image"},
           {"image.nii", "beside.nii", "neither covers nor lies within its image"},
           {"image.nii", "soft.nii", "expected the whole numbers of classes, found 0."},
           {"image.nii", "one-hot.nii", "found 3 channels; if it is one-hot"},
           {"image.nii", "grey.png", "expected the size of its image"},
           {"image.nii", "absent.nii", "no file"},
           {"cube.nii", "cube.npy", "does not tell the order of the other's axes"},
           {"series", "labels.npy", "does not tell the order of the other's slices"},
           {"image.png", "mask.jpg", "true values cannot be told"},
           {"image.png", "turned.png", "[7, 10], found [10, 7], as if one were transposed"},
           {"image.png", "blank.png", "only the value 0"},
           {"image.png", "blurred.png", "70 different values"},
           {"photo.png", "photo.png", "256 different values"}}) {
    const fs::path table = pair(image, mask);
    EXPECT_THAT(errors(table), HasSubstr(reason));
    EXPECT_THAT(test::error_from([&] { load(table, Depth::headers); }), HasSubstr(reason));
  }
  EXPECT_THAT(
      errors(pairs({{"absent.png", "grey.png"}, {"image.png", "turned.png"}, {"photo.png", "absent.png"}})),
      HasSubstr("3 problems"));
  settings.data.input = "";
  EXPECT_THAT(errors(csv("id,x,mask\na,1,a.png\nb,2,b.png\n")), HasSubstr("set data.input and data.label"));
}

TEST_F(Masks, LikelyMistakesGetAWarning) {
  load(pair("image.png", "void.png"));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("set data.ignore_label = 255")));
  load(pairs({{"image.png", "palette.png"}, {"image.png", "other-palette.png"}}));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("different palettes")));
  load(pairs({{"image.png", "palette.png"}, {"image.png", "palette.tif"}}));
  EXPECT_THAT(problems.warnings(), ElementsAre());
}

TEST_F(Masks, OfThePublicDataSets) {
  CLEANFOLD_NEEDS_DATA();
  settings.data.id = "";
  for (const auto& [name, top] : {std::pair("hippocampus", "2"), std::pair("blood-cells", "255")}) {
    const Dataset dataset = load(test::data_dir() / name / "metadata.csv");
    EXPECT_THAT(dataset.samples.classes, ElementsAre("0", testing::_, top));
    EXPECT_TRUE(dataset.layout.varies());
    const SampleCache cache(dataset.cache);
    const MaskCache masks(dataset.masks);
    for (std::size_t row = 0; row < cache.rows(); ++row)
      EXPECT_EQ(masks.prepared(row).size() * dataset.layout.shape[0], elements_in(cache.shape_of(row)));
  }
}

}  // namespace
}  // namespace cleanfold::test
