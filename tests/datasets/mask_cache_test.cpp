#include "base/text.hpp"
#include "datasets/decoding/cache_builder.hpp"
#include "datasets/loading/cache_helper.hpp"
#include "datasets/masks/mask_sources.hpp"
#include "datasets/preview/dump.hpp"
#include "datasets/sources/sample_files.hpp"
#include "tests/datasets/fuzzing.hpp"
#include "tests/datasets/masks.hpp"

namespace cleanfold::test {
namespace {

// Stands for another source, but leaves the decoding to `others`.
class Idle final : public SampleSource {
 public:
  Idle(const SampleSource& real, std::function<void()> others) : real_(real), others_(std::move(others)) {}

  bool is_valid() const override { return true; }
  const SampleLayout& layout() const override { return real_.layout(); }
  std::string_view contents() const override { return real_.contents(); }
  std::vector<std::int64_t> shape_of(std::size_t row) const override { return real_.shape_of(row); }
  std::string fingerprint() const override { return real_.fingerprint(); }
  std::string stamp() const override { return real_.stamp(); }
  void decode(SampleSink& sink) const override {
    others_();
    EXPECT_FALSE(sink.wants(0));
  }

 private:
  const SampleSource& real_;
  std::function<void()> others_;
};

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

TEST_F(Masks, AHelperDecodesSamplesAndMasksForABuild) {
  const Dataset alone = load(pairs({{"image.nii", "mask.nii"}, {"small.nii", "small-mask.nii"}}));
  const Listing listing = list_samples(settings, problems);
  const MaskList list = list_masks(listing, settings.preprocess, problems);
  const auto masks =
      open_mask_classes(list, {ClassTable({}, {}).with_classes_for(
                                   {MaskValue::parse("0"), MaskValue::parse("1"), MaskValue::parse("2")}),
                               false});
  for (const auto& [source, built] :
       {std::pair(listing.source.get(), alone.cache), std::pair(masks.get(), alone.masks)}) {
    const std::string whole = read_file(built);
    fs::remove(built);
    Idle idle(*source, [&] { CacheHelper(settings, scratch / "cache").help({}); });
    EXPECT_EQ(ensure_cache(idle, 2, "", scratch / "cache", problems), built);
    EXPECT_TRUE(read_file(built) == whole);
  }
}

TEST_F(Masks, AreDumpedAndDrawn) {
  settings.preprocess.size = {12, 12};
  settings.preprocess.fit = "crop_pad";
  const Dataset dataset = load(pairs({{"image.png", "bits.png"}, {"image.png", "blank.png"}}));
  dump_samples(dataset.cache, dataset.masks, scratch / "dump", false, FileSet({}));
  const std::string dumped = read_file(scratch / "dump/0.mask.npy");
  const auto [header, elements] = read_npy(dumped);
  EXPECT_THAT(header.shape, ElementsAre(12, 12));
  EXPECT_EQ(Classes(elements.begin(), elements.end()), copy_of(MaskCache(dataset.masks).prepared(0)));
  // The two tiles show one image, and only the first has outlines.
  const Image sheet = decode_image(read_file(scratch / "dump/sheet.png"));
  std::vector<int> outlined(2);
  for (std::size_t i = 0; i < sheet.elements.size() / 3; ++i)
    outlined[i % sheet.info.width * 2 / sheet.info.width] +=
        sheet.elements.compare(3 * i, 2, "\xe6\x9f") == 0 && sheet.elements[3 * i + 2] == 0 ? 1 : 0;
  EXPECT_THAT(outlined, ElementsAre(testing::Gt(1000), 0));
}

TEST_F(Masks, MutatedOnesAreReadOrRefused) {
  for (const auto& [image, mask] :
       {std::pair("image.nii", "mask.nii"), std::pair("image.png", "palette.tif")}) {
    const fs::path table = pair(image, scratch / "mutant");
    fuzz(read_file(file(mask)), 300, [&](const std::string& bytes) {
      scratch.write("mutant", bytes);
      const MaskCache masks(load(table).masks);
      EXPECT_FALSE(masks.encode(0, masks.original(0)).bytes.empty());
    });
  }
  const fs::path varying = load(pairs({{"image.nii", "mask.nii"}, {"small.nii", "small-mask.nii"}})).cache;
  fuzz<std::runtime_error>(read_file(varying), 2000, [&](const std::string& bytes) {
    const SampleCache cache(scratch.write("mutant", bytes));
    for (std::size_t row = 0; row < cache.rows(); ++row)
      EXPECT_EQ(cache.row(row).size(), elements_in(cache.shape_of(row)) * element_bytes(cache.layout().type));
  });
}

}  // namespace
}  // namespace cleanfold::test
