#pragma once

#include "datasets/masks/mask_cache.hpp"
#include "datasets/sources/file_list.hpp"
#include "tests/datasets/scans.hpp"

namespace cleanfold::test {

using testing::ElementsAreArray;
using Classes = std::vector<std::uint8_t>;

inline Classes copy_of(std::span<const std::uint8_t> classes) {
  return {classes.begin(), classes.end()};
}

/// Loads what tests/reference/masks.py wrote.
class Masks : public Loading {
 protected:
  Masks() {
    settings.data.task = &task_named("segmentation");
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

}  // namespace cleanfold::test
