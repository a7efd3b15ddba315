#include "base/json.hpp"
#include "datasets/formats/npy.hpp"
#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using Archives = Loading;

TEST_F(Archives, EveryTypeAndOrderReadsAsInNumPy) {
  const Json cases = read_json(reference("archives.json"));
  ASSERT_EQ(cases.size(), 28);
  for (const Json& expected : cases) {
    SCOPED_TRACE(expected["file"].dump());
    const Dataset dataset = load(expected["file"].get<std::string>());
    const auto shape = expected["shape"].get<std::vector<std::int64_t>>();
    EXPECT_EQ(dataset.layout.shape, std::vector(shape.begin() + 1, shape.end()));
    EXPECT_EQ(values(dataset), expected["values"].get<std::vector<float>>());
    EXPECT_THAT(dataset.samples.labels, ElementsAre(0, 1, 0, 1, 1));
  }
}

TEST_F(Archives, SaysWhereTheChannelsAre) {
  EXPECT_THAT(load(reference("last.npz")).notes, Contains(HasSubstr("channels last")));
  EXPECT_THAT(load(reference("first.npz")).notes, Contains(HasSubstr("channels first")));
}

TEST_F(Archives, MedMnistPartsAreJoinedInOrder) {
  settings.preprocess.size = {1, 1};
  const Dataset dataset = load(reference("medmnist.npz"));
  EXPECT_EQ(dataset.layout, (SampleLayout{ElementType::uint8, {1, 1, 1}, 255}));
  EXPECT_THAT(values(dataset), ElementsAre(3, 3, 3, 2, 2, 1));
  EXPECT_THAT(dataset.samples.labels, ElementsAre(1, 1, 1, 0, 0, 1));
}

TEST_F(Archives, OtherArraysServeAsColumns) {
  settings.data.group.column = "patient";
  settings.data.id = "case";
  settings.folds.column = "fold";
  const Dataset dataset = load(reference("named.npz"));
  EXPECT_THAT(dataset.samples.classes, ElementsAre("b", "é"));
  EXPECT_THAT(dataset.samples.groups, ElementsAre("4", "4", "5", "6", "6"));
  EXPECT_THAT(dataset.samples.ids, ElementsAre("007", "7", "c", "d", "e"));
  EXPECT_THAT(dataset.supplied_folds, ElementsAre("0", "1", "0", "1", "1"));
}

TEST_F(Archives, RefusesWhatCannotBeTrainedOn) {
  EXPECT_THAT(errors(reference("objects.npz")), HasSubstr("pickled Python objects"));
  EXPECT_THAT(errors(reference("short.npz")), HasSubstr("in shape [5, 1], found [4]"));
  EXPECT_THAT(errors(reference("nan.npz")),
              AllOf(HasSubstr("at [1, 1], found nan"), HasSubstr("beyond float32")));
  EXPECT_TRUE(fs::is_empty(scratch / "cache"));
}

TEST_F(Archives, RefusesDamage) {
  std::string bytes = read_file(reference("f8-l.npz"));
  EXPECT_THAT(errors(scratch.write("cut.npz", bytes.substr(0, 300))), HasSubstr("not a whole .npz file"));
  bytes[300] ^= 1;
  EXPECT_THAT(errors(scratch.write("flipped.npz", bytes)), HasSubstr("wrong checksum"));
  const std::string_view lie = "(5, 99999999999), }";
  bytes.replace(bytes.find("(5, 7)"), lie.size(), lie);
  EXPECT_THAT(errors(scratch.write("lying.npz", bytes)), HasSubstr("but 280 bytes follow"));
}

TEST_F(Archives, WritesNpyAsNumPyDoes) {
  scratch.write("a.npy", npy_bytes({2, 3}, std::vector<float>{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(read_file(scratch / "a.npy"), read_file(reference("plain.npy")));
  scratch.write("b.npy", npy_bytes({1}, std::vector<float>{0}));
  EXPECT_THAT(read_file(scratch / "b.npy"), HasSubstr("'shape': (1,)"));
}

}  // namespace
}  // namespace cleanfold::test
