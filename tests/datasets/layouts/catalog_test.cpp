#include "datasets/layouts/catalog.hpp"

#include "base/random.hpp"
#include "settings/schema.hpp"
#include "tests/datasets/layouts/arrays.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Layouts : public testing::Test {
 protected:
  Layouts() {
    settings.data.task = &task_named("segmentation");
    settings.data.path = scratch.path();
  }

  /// Throws the errors, one a line.
  Listing list() {
    problems = {};
    std::optional<Listing> listing;
    try {
      listing = list_samples(settings, problems);
    } catch (const InputError& error) {
      problems.error(error.what());
    }
    problems.throw_if_errors();
    return std::move(*listing);
  }

  Listing list(const Json& description) {
    scratch.write("dataset.json", json_line(description));
    return list();
  }

  std::string errors() {
    return error_from([&] { list(); });
  }

  std::string errors(const Json& description) {
    return error_from([&] { list(description); });
  }

  static std::vector<std::string> cells(const Listing& listing, std::optional<std::size_t> role) {
    return role ? listing.table->column(*role).cells : std::vector<std::string>();
  }

  static std::string classes(const Listing& listing) {
    Settings shown = default_settings();
    shown.data.classes = listing.classes;
    return json_line(settings_to_json(shown)["data.classes"]);
  }

  Json nnunet() const {
    write_arrays(scratch, {"imagesTr/b_1_0000.npy", "imagesTr/b_1_0001.npy", "imagesTr/b_0000.npy",
                           "imagesTr/b_0001.npy", "labelsTr/b.npy", "labelsTr/b_1.npy"});
    return Json::parse(R"({"channel_names": {"0": "T1", "1": "T2"}, "file_ending": ".npy", "numTraining": 2,
                           "labels": {"lesion": "2", "background": 0, "organ": [1], "ignore": 3}})");
  }

  Json datalist() const {
    write_arrays(scratch, {"a.npy", "b.npy", "c.npy", "m.npy"});
    return Json::parse(
        R"({"labels": {"10": "vein", "2": "liver", "0": "air"}, "test": ["t.npy"], "training": [
        {"image": "./a.npy", "label": "m.npy", "fold": 0, "patient": 7},
        {"image": ["b.npy"], "label": ["m.npy"], "fold": 1, "patient": "007", "notes": {"seen": true}},
        {"image": "._b.npy", "label": "._m.npy"},
        {"image": "c.npy", "label": "m.npy", "fold": 1, "patient": 8}]})");
  }

  Scratch scratch;
  Settings settings = default_settings();
  Problems problems;
};

TEST_F(Layouts, AnNnunetFolderGivesCasesChannelsClassesAndTheIgnoredLabel) {
  const Json description = nnunet();
  scratch.write("imagesTr/._b_0000.npy", "resource fork");
  scratch.write("imagesTr/b_0000.json", "{}");
  const Listing listing = list(description);
  EXPECT_THAT(cells(listing, listing.roles.id), ElementsAre("b", "b_1"));
  EXPECT_THAT(cells(listing, listing.roles.label), ElementsAre("labelsTr/b.npy", "labelsTr/b_1.npy"));
  EXPECT_EQ(listing.source->layout().shape.front(), 2);
  EXPECT_EQ(classes(listing), R"({"background":0,"organ":1,"lesion":2})");
  EXPECT_THAT(listing.ignore_label.values, ElementsAre("3"));
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

TEST_F(Layouts, AnNnunetDescriptionMayListItsFiles) {
  Json description = nnunet();
  description["dataset"]["x"] = {{"images", {"imagesTr/b_0000.npy", "imagesTr/b_1_0001.npy"}},
                                 {"label", "labelsTr/b.npy"}};
  const Listing listing = list(description);
  EXPECT_THAT(cells(listing, listing.roles.id), ElementsAre("x"));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("\"numTraining\" is 2")));
}

TEST_F(Layouts, WithARegionEveryLabelIsOneUnlessClassesAreGiven) {
  Json description = nnunet();
  description["labels"]["organ"] = {1, 2};
  Listing listing = list(description);
  EXPECT_EQ(classes(listing), R"({"background":0,"1":1,"lesion":2})");
  listing.classes = listing.regions;
  EXPECT_EQ(classes(listing), R"({"lesion":2,"organ":[1,2]})");
  settings.data.classes = {{"background", {{"0"}}}, {"any", {{"1", "2"}}}};
  EXPECT_THAT(list(description).ignore_label.values, ElementsAre("3"));
}

TEST_F(Layouts, TheFaultsOfAnNnunetFolderAreListedTogether) {
  Json description = nnunet();
  write_arrays(scratch, {"imagesTr/c_0000.npy", "imagesTr/d.npy"});
  settings.data.group.column = "patient";
  EXPECT_THAT(errors(description),
              AllOf(HasSubstr("case \"c\": expected 2 files"), HasSubstr("as to d_0000.npy"),
                    HasSubstr("data.group names a column")));
  description["file_ending"] = ".nii.gz";
  EXPECT_THAT(errors(description), HasSubstr("expected files that end in \".nii.gz\""));
  description.erase("file_ending");
  EXPECT_THAT(errors(description), HasSubstr("\"file_ending\": expected an ending"));
}

TEST_F(Layouts, MasksNeedTheirTask) {
  settings.data.task = &task_named("classification");
  write_arrays(scratch, {"images/a.npy", "masks/a.npy"});
  for (const Json& description : {nnunet(), datalist(), Json::object()})
    EXPECT_THAT(errors(description), HasSubstr("set data.task = \"segmentation\"")) << description;
}

TEST_F(Layouts, ADatalistGivesPathsGroupsFoldsAndClasses) {
  settings.data.group.column = "Patient";
  const Listing listing = list(datalist());
  EXPECT_THAT(cells(listing, listing.roles.input), ElementsAre("./a.npy", "b.npy", "c.npy"));
  EXPECT_THAT(cells(listing, listing.roles.label), testing::Each("m.npy"));
  EXPECT_THAT(cells(listing, listing.roles.group), ElementsAre("7", "007", "8"));
  EXPECT_THAT(cells(listing, listing.roles.fold), ElementsAre("0", "1", "1"));
  EXPECT_EQ(classes(listing), R"({"air":0,"liver":2,"vein":10})");
  EXPECT_THAT(listing.notes,
              AllOf(Contains(HasSubstr("._b.npy")), Contains(HasSubstr("1 case under \"test\""))));
}

TEST_F(Layouts, FoldKeysYieldToSettingsThatAskForOtherFolds) {
  const Json description = datalist();
  const auto uses_keys = [&](const char* key, const Json& value) {
    Json values = {{"data.task", "segmentation"}, {"data.path", scratch.path().string()}, {key, value}};
    settings = settings_from_json(values);
    return list(description).roles.fold.has_value();
  };
  EXPECT_TRUE(uses_keys("folds.k", 2));
  EXPECT_FALSE(uses_keys("folds.k", 3));
  EXPECT_FALSE(uses_keys("folds.compatible", "nnunet"));
  EXPECT_FALSE(uses_keys("folds.file", "splits_final.json"));
  EXPECT_FALSE(uses_keys("folds.leave_one_group_out", true));
  EXPECT_FALSE(uses_keys("data.ignore", Json::array({"fold"})));
}

TEST_F(Layouts, ADatalistTakesListsOfImagesAndOfLabels) {
  datalist();
  Json description = Json::parse(R"({"training": [{"image": ["a.npy", "b.npy", "c.npy"], "label": [0, 1]},
                                                   {"image": ["b.npy", "a.npy", "c.npy"], "label": [1, 1]}]})");
  settings.data.task = &task_named("multilabel");
  const Listing listing = list(description);
  EXPECT_EQ(listing.source->layout().shape.front(), 3);
  EXPECT_THAT(cells(listing, listing.roles.label), ElementsAre("0", "1"));
  EXPECT_THAT(cells(listing, listing.roles.further_labels.at(0)), ElementsAre("1", "1"));
  description["training"][1]["image"].erase(0);
  EXPECT_THAT(errors(description), HasSubstr("key \"image\", row 1: expected 3 paths"));
}

TEST_F(Layouts, AnNnunetV1FolderHasNumberedChannelsBehindItsList) {
  nnunet();
  const Listing listing = list(Json::parse(R"({"modality": {"0": "T1", "1": "T2"},
      "training": [{"image": "./imagesTr/b.npy", "label": "./labelsTr/b.npy"}]})"));
  EXPECT_EQ(listing.source->layout().shape.front(), 2);
}

TEST_F(Layouts, OtherJsonIsExplainedAndAsAWindowsFileIsRead) {
  const std::string text = json_line(datalist());
  settings.data.path = scratch.write("list.json", "\xef\xbb\xbf" + text + "\r\n");
  EXPECT_EQ(list().table->rows(), 3);
  scratch.write("list.json", R"([{"train": ["a"], "val": ["b"]}])");
  EXPECT_THAT(errors(), HasSubstr("belong in folds.file"));
  scratch.write("list.json", R"({"train": []})");
  EXPECT_THAT(errors(), HasSubstr("found the keys \"train\""));
  fs::resize_file(settings.data.path, 65 << 20);
  EXPECT_THAT(errors(), HasSubstr("over the limit"));
}

TEST_F(Layouts, ImagesAndMasksArePairedByName) {
  write_arrays(scratch,
               {"Images/a.npy", "Images/p/a.npy", "masks/a_mask.npy", "masks/p/a.npy", "masks/z.npy"});
  const Listing listing = list();
  EXPECT_THAT(cells(listing, listing.roles.id), ElementsAre("a", "p/a"));
  EXPECT_THAT(cells(listing, listing.roles.label), ElementsAre("masks/a_mask.npy", "masks/p/a.npy"));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("masks/z.npy")));
  write_arrays(scratch, {"Images/b.npy", "masks/p/a.png"});
  EXPECT_THAT(errors(),
              AllOf(HasSubstr("\"Images/b.npy\", found 0"), HasSubstr("\"Images/p/a.npy\", found 2")));
}

// Anything but an InputError fails the test.
TEST_F(Layouts, AnyValueInAnyPlaceIsReadOrRefused) {
  Json listed = nnunet();
  listed["dataset"]["x"] = {{"images", {"a.npy", "b.npy"}}, {"label", "m.npy"}};
  const Json odd =
      Json::parse(R"([null, true, -1, 1e300, 18446744073709551615, "", "/", "\u0000", "a.npy", [], [[]],
                                   [0, 1], ["a.npy", 1], {}, {"": []}, {"0": 0}])");
  Random random(1);
  std::size_t refused = 0;
  for (const Json& sound : {nnunet(), datalist(), listed}) {
    std::vector<Json::json_pointer> places;
    const Json leaves = sound.flatten();
    for (const auto& leaf : leaves.items()) {
      for (Json::json_pointer place(leaf.key()); !place.empty(); place = place.parent_pointer())
        places.push_back(place);
    }
    for (int trial = 0; trial < 300; ++trial) {
      Json description = sound;
      description[places[random.below(places.size())]] = odd[random.below(odd.size())];
      settings.data.task = &task_named(trial % 4 == 0 ? "multilabel" : "segmentation");
      SCOPED_TRACE(json_line(description));
      try {
        list(description);
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_THAT(refused, AllOf(testing::Gt(300), testing::Lt(900)));
}

}  // namespace
}  // namespace cleanfold::test
