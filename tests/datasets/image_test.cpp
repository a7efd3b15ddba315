#include "datasets/formats/image.hpp"

#include <cmath>

#include "base/json.hpp"
#include "datasets/preprocess/image.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using Images = Loading;

std::vector<float> preprocessed(const Image& image, const SampleLayout& layout, Fit fit = Fit::resize) {
  std::vector<float> values(layout.elements());
  to_floats(layout.type, preprocess_image(image, layout, fit).data(), values.size(), 1, values.data());
  return values;
}

void expect_pillows_values(const std::string& list, std::size_t count, float tolerance = 0) {
  const Json cases = read_json(reference(list + ".json"));
  ASSERT_EQ(cases.size(), count);
  for (const Json& expected : cases) {
    SCOPED_TRACE(expected["file"].dump() + expected["shape"].dump());
    const std::string bytes = read_file(expected["file"].get<std::string>());
    const Image image = decode_image(bytes);
    std::vector<std::string> notes;
    SampleLayout layout = common_layout({read_image_info(bytes)}, {}, notes);
    const auto shape = expected["shape"].get<std::vector<std::int64_t>>();
    if (list == "resized_images") layout.shape = shape;
    ASSERT_EQ(layout.shape, shape);
    // Of 16-bit colour, Pillow keeps the high byte.
    const float unit = layout.type == ElementType::uint16 && expected.value("bits", 16) == 8 ? 256 : 1;
    const std::vector<float> values = preprocessed(image, layout);
    float worst = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      worst = std::max(worst, std::abs(std::floor(values[i] / unit) - expected["values"][i].get<float>()));
    }
    EXPECT_LE(worst, tolerance);
  }
}

TEST_F(Images, DecodeAsInPillow) {
  expect_pillows_values("generated_images", 21);
}

TEST_F(Images, PngSuiteAndExifPhotosDecodeAsInPillow) {
  CLEANFOLD_NEEDS_DATA();
  expect_pillows_values("public_images", 38);
}

TEST_F(Images, ResizeAsInPillow) {
  expect_pillows_values("resized_images", 24, 1);
}

TEST_F(Images, AreCutAndPaddedAroundTheCentre) {
  const Image image{{.channels = 1, .height = 1, .width = 5}, "\1\2\3\4\5"};
  EXPECT_THAT(preprocessed(image, {ElementType::uint8, {1, 4, 2}, 255}, Fit::crop_pad),
              ElementsAre(0, 0, 2, 3, 0, 0, 0, 0));
}

TEST_F(Images, AreClippedToTheWindowAndPaddedWithItsLowEnd) {
  const Image image{{.channels = 1, .height = 1, .width = 3}, "\1\3\5"};
  EXPECT_EQ(preprocess_image(image, {ElementType::uint8, {1, 1, 5}, 255}, Fit::crop_pad, {{2, 4}}),
            "\2\2\3\4\2");
  std::vector<std::string> notes;
  EXPECT_EQ(common_layout({image.info}, {.window = {{-10, 4}}}, notes).type, ElementType::int16);
}

TEST_F(Images, TruncatedOrLyingFilesAreRefused) {
  for (const char* name : {"RGB.png", "RGB.jpg", "progressive.jpg"}) {
    const std::string bytes = read_file(reference(name));
    EXPECT_THAT(test::error_from([&] { decode_image(bytes.substr(0, bytes.size() - 60)); }),
                HasSubstr("truncated"));
  }
  std::string jpeg = read_file(reference("RGB.jpg"));
  const std::size_t size_field = jpeg.find("\xff\xc0") + 5;
  EXPECT_THAT(test::error_from([&] { read_image_info(jpeg.replace(size_field, 4, 4, 0x20)); }),
              HasSubstr("cannot hold"));
  EXPECT_THAT(test::error_from([&] { read_image_info(jpeg.replace(size_field, 4, 4, 0x7f)); }),
              HasSubstr("the limit"));
}

TEST_F(Images, MixedKindsShareOneLayout) {
  copy("L.png", "in/8.jpg");
  copy("L-16.png", "in/16.png");
  copy("RGB.png", "in/rgb");
  settings.data.input = "path";
  const Dataset dataset = load(csv("path,label\nin\\8.jpg,x\nin/16.png,y\nin/rgb,x\n"));
  EXPECT_EQ(dataset.layout, (SampleLayout{ElementType::uint16, {3, 21, 34}, 65535}));
  EXPECT_THAT(dataset.samples.ids, ElementsAre("in/8.jpg", "in/16.png", "in/rgb"));
  EXPECT_THAT(dataset.notes, AllOf(Contains(HasSubstr("by 257")), Contains(HasSubstr("read as RGB"))));
  const auto first = static_cast<unsigned char>(decode_image(read_file(reference("L.png"))).elements[0]);
  EXPECT_EQ(values(dataset)[2 * 21 * 34], first * 257);
}

TEST_F(Images, EveryBadFileIsListed) {
  copy("RGB.png", "scan.png");
  copy("turned-6.jpg", "tall.jpg");
  scratch.write("cut.png", read_file(reference("RGB.png")).substr(0, 900));
  scratch.write("text.png", "hello");
  settings.data.input = "path";
  const std::string message =
      errors(csv("path,label\nscan.png,x\nscna.png,y\ncut.png,x\ntext.png,y\n./scan.png,x\ntall.jpg,y\n"));
  for (const char* part : {R"(t.csv:3: column "path": no file "scna.png" (did you mean "scan.png"?))",
                           R"(t.csv:4: column "path": cannot read "cut.png")", "expected PNG, JPEG",
                           "list each file once", "preprocess.size = [21, 34]"}) {
    EXPECT_THAT(message, HasSubstr(part));
  }
  EXPECT_FALSE(fs::exists(scratch / "cache"));
}

TEST_F(Images, ClassFoldersAreListedInByteOrder) {
  for (const char* name : {"dog/a.png", "cat/deep/b.PNG", "cat/Z", "cat/.hidden.png", ".git/c.png"}) {
    copy("L.png", fs::path("data") / name);
  }
  scratch.write("data/cat/notes.txt", "text");
  fs::create_directory_symlink("..", scratch / "data/dog/loop");
  const Dataset dataset = load(scratch / "data");
  EXPECT_THAT(dataset.samples.ids, ElementsAre("cat/Z", "cat/deep/b.PNG", "dog/a.png"));
  EXPECT_THAT(dataset.samples.labels, ElementsAre(0, 0, 1));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("cat/notes.txt")));
  settings.data.group.column = "patient";
  EXPECT_THAT(errors(scratch / "data"), HasSubstr("a folder has none"));
}

TEST_F(Images, TrainAndTestFoldersAreNotClasses) {
  copy("L.png", "data/train/cat/a.png");
  copy("L.png", "data/test/cat/a.png");
  EXPECT_THAT(errors(scratch / "data"), HasSubstr("the parts of a split"));
}

}  // namespace
}  // namespace cleanfold::test
