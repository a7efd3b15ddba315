#include "datasets/layouts/group_pattern.hpp"
#include "tests/datasets/layouts/arrays.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using DerivedGroups = Loading;

TEST(GroupPattern, GivesTheFirstCaptureThatHoldsText) {
  EXPECT_EQ(GroupPattern(R"((p\d+)_(\d))").group_of("p1_2", "p3_4"), "p1");
  EXPECT_EQ(GroupPattern(R"((p\d+))").group_of("x", "p3_4"), "p3");
  EXPECT_EQ(GroupPattern(R"(.*?(p\d+)|(.+))").group_of("x", "a/p3_4"), "p3");
  EXPECT_EQ(GroupPattern(R"(.*?(p\d+)|(.+))").group_of("x", "a/y"), "x");
  EXPECT_EQ(GroupPattern(R"((\d*))").group_of("x", ""), "");
  EXPECT_EQ(GroupPattern("(.)").group_of("é1", ""), "é");
}

TEST(GroupPattern, SaysWhatIsWrongWithIt) {
  EXPECT_THAT(error_from([] { GroupPattern("(p[0-9]"); }),
              AllOf(HasSubstr("data.group_pattern = '(p[0-9]'"), HasSubstr("Unmatched marking parenthesis")));
  EXPECT_THAT(error_from([] { GroupPattern(R"(p\d+)"); }), HasSubstr(R"(as in '(p\d+)')"));
  EXPECT_THAT(error_from([] { GroupPattern("(a+)+b").group_of(std::string(60, 'a'), ""); }),
              HasSubstr("too many steps"));
}

TEST_F(DerivedGroups, ComeFromThePathsOrIdsOfEveryLayout) {
  settings.data.group_pattern = R"((p\d))";
  const auto groups = [&](const fs::path& path) { return load(path, Depth::headers).samples.groups; };
  const auto expected = ElementsAre("p1", "p1", "p2");
  write_arrays(scratch, {"classes/a/p1/x.npy", "classes/a/p1/y.npy", "classes/b/p2_x.npy"});
  EXPECT_THAT(groups(scratch / "classes"), expected);

  settings.data.id = "id";
  EXPECT_THAT(groups(csv("id,x,label\np1a,1,0\np1b,2,0\np2,3,1\n")), expected);
  settings.data.input = "image";
  EXPECT_THAT(groups(csv("id,image,label\ni,classes\\a\\p1\\x.npy,0\nj,classes/a/p1/y.npy,0\n"
                         "k,classes/b/p2_x.npy,1\n")),
              expected);
  settings.data.id.clear();
  EXPECT_THAT(groups(scratch.write("list.json", R"({"training": [{"image": "classes/a/p1/x.npy", "label": 0},
      {"image": "classes/a/p1/y.npy", "label": 0}, {"image": "classes/b/p2_x.npy", "label": 1}]})")),
              expected);

  settings.data.input.clear();
  settings.data.task = &task_named("segmentation");
  for (const std::string name : {"p1_a", "p1_b", "p2_a"}) {
    write_arrays(scratch, {"paired/images/" + name + ".npy", "paired/masks/" + name + ".npy",
                           "raw/imagesTr/" + name + "_0000.npy", "raw/labelsTr/" + name + ".npy"});
  }
  scratch.write("raw/dataset.json", R"({"channel_names": {"0": "MR"}, "file_ending": ".npy",
                                        "labels": {"background": 0, "organ": 1}})");
  EXPECT_THAT(groups(scratch / "paired"), expected);
  EXPECT_THAT(groups(scratch / "raw"), expected);
}

TEST_F(DerivedGroups, NodesWithoutALabelNeedNone) {
  settings.data.group_pattern = R"((p\d))";
  settings.data.edges = scratch.write("edges.csv", "source,target\np1a,other\n");
  EXPECT_THAT(load(csv("id,x,label\np1a,1,0\nother,2,\np2,3,1\n")).samples.groups, ElementsAre("p1", "p2"));
}

TEST_F(DerivedGroups, ASampleWithoutOneIsAnError) {
  write_arrays(scratch, {"classes/a/p1.npy", "classes/b/q2.npy"});
  settings.data.group_pattern = R"((p\d))";
  EXPECT_THAT(errors(scratch / "classes"), AllOf(HasSubstr(R"(no group for 1 of 2 samples ("b/q2.npy"))"),
                                                 HasSubstr(R"('.*?(?:(p\d))|(.+)')")));
  EXPECT_THAT(errors(csv("x,label\n1,0\n2,1\n")), HasSubstr("Set data.id"));
  settings.data.group_pattern = R"(.*?(?:(p\d))|(.+))";
  EXPECT_THAT(load(scratch / "classes").samples.groups, ElementsAre("p1", "b/q2.npy"));

  settings.data.group_pattern.clear();
  settings.data.group.column = "dicom:PatientID";
  EXPECT_THAT(errors(scratch / "classes"), HasSubstr("expected a DICOM file with a patient id"));
}

}  // namespace
}  // namespace cleanfold::test
