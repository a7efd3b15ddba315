#include "base/text.hpp"
#include "datasets/cache_builder.hpp"
#include "datasets/masks/mask_cache.hpp"
#include "datasets/sources/sample_files.hpp"
#include "tests/datasets/scans.hpp"

namespace cleanfold {
namespace {

using testing::ElementsAreArray;
using Classes = std::vector<std::uint8_t>;

Classes copy_of(std::span<const std::uint8_t> classes) {
  return {classes.begin(), classes.end()};
}

// Loads what tests/reference/masks.py wrote.
class Masks : public Loading {
 protected:
  Masks() {
    settings.data.task = "segmentation";
    settings.data.input = "image";
    settings.data.label.names = {"mask"};
    settings.data.id = "id";
  }

  static fs::path file(const std::string& name) { return test::reference_dir("masks") / name; }

  fs::path pairs(const std::vector<std::pair<std::string, std::string>>& rows) const {
    std::string text = "id,image,mask\n";
    for (std::size_t i = 0; i < rows.size(); ++i)
      text += fmt::format("{},{},{}\n", i, file(rows[i].first).string(), file(rows[i].second).string());
    return csv(text);
  }

  fs::path pair(const std::string& image, const std::string& mask) const { return pairs({{image, mask}}); }

  ListedFile inspect(const fs::path& path, bool three_axes) {
    return inspect_files({.paths = {path}, .where = [](std::size_t) { return ""; }}, three_axes, problems)
        .at(0);
  }

  void expect_cases(const std::string& kind, std::size_t count) {
    const Json cases = read_json(file("cases.json")).at(kind);
    ASSERT_EQ(cases.size(), count);
    for (const Json& one : cases) {
      SCOPED_TRACE(one["image"].dump() + one["mask"].dump() + one["shape"].dump());
      EXPECT_EQ(test::error_from([&] { expect_case(one); }), "nothing was thrown");
    }
  }

 private:
  void expect_case(const Json& one) {
    settings.preprocess.spacing = one.value("spacing", std::vector<double>());
    settings.preprocess.size = one.value("size", std::vector<int>());
    settings.preprocess.fit = one.value("fit", "auto");
    const Dataset dataset = load(pair(one["image"], one["mask"]));
    EXPECT_EQ(dataset.samples.classes, one["classes"].get<std::vector<std::string>>());
    EXPECT_THAT(std::span(dataset.layout.shape).subspan(1),
                ElementsAreArray(one["shape"].get<std::vector<int>>()));
    const auto of_alignment = [](const std::string& note) { return note.starts_with("For 1 mask"); };
    EXPECT_EQ(std::ranges::any_of(dataset.notes, of_alignment), one.contains("note"));
    EXPECT_THAT(dataset.notes, Contains(HasSubstr(one.value("note", ""))));
    const MaskCache masks(dataset.masks);
    EXPECT_EQ(copy_of(masks.original(0)), one["original"].get<Classes>());
    EXPECT_EQ(copy_of(masks.prepared(0)), one["prepared"].get<Classes>());
    expect_same_file(masks.encode(0, masks.original(0)), file(one["mask"]), one["shape"].size() == 3);
  }

  void expect_same_file(const MaskFile& encoded, const fs::path& own, bool three_axes) {
    const Volume found =
        inspect(scratch.write("encoded" + encoded.extension, encoded.bytes), three_axes).decode(three_axes);
    const Volume expected = inspect(own, three_axes).decode(three_axes);
    EXPECT_THAT(found.info.size, expected.info.size);
    EXPECT_EQ(found.info.kind, expected.info.kind);
    // A stack of pages becomes an array, which has no palette.
    if (own.filename() != "indices.tif") {
      EXPECT_THAT(found.values, testing::Pointwise(testing::FloatNear(1e-3), expected.values));
    }
    ASSERT_EQ(found.info.frame.has_value(), expected.info.frame.has_value());
    for (const Vector index : {Vector{0, 0, 0}, Vector{9, 0, 0}, Vector{0, 9, 0}, Vector{0, 0, 9}}) {
      EXPECT_THAT(
          found.info.frame.value_or(Affine())(index),
          testing::Pointwise(testing::DoubleNear(1e-4), expected.info.frame.value_or(Affine())(index)));
    }
  }
};

TEST_F(Masks, LieOnTheirScansHoweverEitherIsStored) {
  expect_cases("scans", 60);
}

TEST_F(Masks, InNrrdAndMetaImage) {
  CLEANFOLD_NEEDS_ITK();
  expect_cases("itk", 24);
}

TEST_F(Masks, OfImagesAreGreysIndicesOrColours) {
  expect_cases("pictures", 16);
}

TEST_F(Masks, FollowTheirImagesThroughPreprocessing) {
  expect_cases("preprocessing", 7);
}

TEST_F(Masks, SamplesKeepTheirSizes) {
  const fs::path table =
      pairs({{"image.nii", "mask.nii"}, {"small.nii", "small-mask.nii"}, {"small.nii", "small-mask.nii"}});
  const Dataset dataset = load(table);
  EXPECT_EQ(dataset.layout, (SampleLayout{ElementType::int16, {1, 0, 5, 0}}));
  EXPECT_THAT(dataset.median_shape, ElementsAre(1, 3, 5, 4));
  const SampleCache cache(dataset.cache);
  EXPECT_THAT(cache.shape_of(0), ElementsAre(1, 4, 5, 6));
  ASSERT_THAT(cache.shape_of(2), ElementsAre(1, 3, 5, 4));
  std::vector<float> whole(120);
  std::vector<float> part(60);
  cache.read_row(0, whole.data());
  cache.read_row(2, part.data());
  for (std::size_t i = 0; i < part.size(); ++i) ASSERT_EQ(part[i], whole[30 + i / 4 * 6 + 2 + i % 4]);

  const Dataset planned = load(table, Depth::headers);
  EXPECT_EQ(planned.samples.classes, dataset.samples.classes);
  for (const fs::path& made : {dataset.cache, dataset.masks})
    EXPECT_THAT(planned.notes,
                Contains(HasSubstr(format_bytes(static_cast<std::int64_t>(fs::file_size(made))))));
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
           {"image.png", "mask.jpg", "found a JPEG file"},
           {"image.png", "turned.png", "[7, 10], found [10, 7], as if one were transposed"},
           {"image.png", "blank.png", "only the value 0"},
           {"image.png", "blurred.png", "70 different values"},
           {"photo.png", "photo.png", "more than 256 values"}}) {
    const fs::path table = pair(image, mask);
    EXPECT_THAT(errors(table), HasSubstr(reason));
    EXPECT_THAT(test::error_from([&] { load(table, Depth::headers); }), HasSubstr(reason));
  }
  EXPECT_THAT(
      errors(pairs({{"absent.png", "grey.png"}, {"image.png", "mask.jpg"}, {"photo.png", "photo.png"}})),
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

TEST_F(Masks, ChannelsInFilesOfTheirOwnAreStacked) {
  std::vector<std::string> notes;
  const auto open = [&](const std::string& first, const std::string& second) {
    problems = {};
    return open_sample_files({"list", file(""), {first}, [](std::size_t) { return "list"; }, {{second}}},
                             settings, notes, problems);
  };
  const auto stacked = values(
      {.cache =
           ensure_cache(*open("image.nii", "negated.nii"), 1, "", scratch.path(), problems).value_or("")});
  std::vector<float> expected = values(load(pair("image.nii", "mask.nii")));
  for (std::size_t i = 0; i < 120; ++i) expected.push_back(-expected[i]);
  EXPECT_EQ(stacked, expected);
  EXPECT_EQ(open("grey.png", "void.png")->layout(), (SampleLayout{ElementType::uint8, {2, 7, 10}, 255}));
  for (const char* other : {"identity.nii", "part.nii", "labels.npy"}) {
    EXPECT_EQ(open("image.nii", other), nullptr);
    EXPECT_THAT(problems.errors(),
                ElementsAre(AllOf(HasSubstr(other), HasSubstr("first channel, \"image.nii\""))));
  }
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
}  // namespace cleanfold
