#include <numeric>
#include <set>

#include "tests/datasets/scans.hpp"

namespace cleanfold::test {
namespace {

using namespace std::string_view_literals;
using testing::IsEmpty;

TEST_F(Scans, NiftiInEveryOrientationAndTypeComesOutInLps) {
  expect_cases("nifti", 112);
}

TEST_F(Scans, NibabelsOwnFilesDecodeAsInNibabel) {
  CLEANFOLD_NEEDS_DATA();
  expect_cases("public", 7);
}

TEST_F(Scans, DicomInEveryOrientationIsOrderedAndRescaled) {
  expect_cases("dicom", 58);
}

TEST_F(Scans, CompressedDicomDecodesAsUncompressed) {
  expect_cases("compressed_dicom", 3);
}

TEST_F(Scans, NrrdAndMetaImageInEveryOrientationComeOutInLps) {
  expect_cases("itk", 98);
}

TEST_F(Scans, NpyFilesOfAnyTypeAndOrderReadAsInNumPy) {
  expect_cases("npy", 25);
}

TEST_F(Scans, TiffImagesAndStacksDecodeAsInPillow) {
  expect_cases("tiff", 11);
  EXPECT_THAT(refusal(scan("uneven.tif")), HasSubstr("page 2 differs"));
}

TEST_F(Scans, BmpFilesDecodeAsInPillow) {
  expect_cases("bmp", 6);
}

TEST_F(Scans, APairOfHeaderAndVoxelsIsNamedByEither) {
  expect_cases("pairs", 3);
  EXPECT_THAT(refusal(copy_scan("one.hdr", "one.hdr")), HasSubstr("half of the pair is missing"));
}

TEST_F(Scans, AreResampledThenWindowedThenFitted) {
  expect_cases("preprocessing", 8);
}

TEST_F(Scans, FormatsMixAndEqualScansHashAlike) {
  const Dataset dataset = load(manifest({scan("sform-7.nii.gz"), scan("series-20"), scan("u1.nii")}));
  EXPECT_EQ(dataset.layout, (SampleLayout{ElementType::int16, {1, 4, 5, 6}}));
  EXPECT_EQ(dataset.content_hashes[0], dataset.content_hashes[1]);
  EXPECT_NE(dataset.content_hashes[0], dataset.content_hashes[2]);
}

TEST_F(Scans, GreyAndRgbAreConvertedOnRequest) {
  const fs::path both = manifest({scan("rgb.nii"), scan("u1.nii")});
  EXPECT_THAT(errors(both), HasSubstr("has 3 channels, but"));
  settings.preprocess.channels = 3;
  const std::vector<float> rgb = values(load(both));
  settings.preprocess.channels = 1;
  const std::vector<float> grey = values(load(both));
  EXPECT_NEAR(grey[7], 0.299 * rgb[7] + 0.587 * rgb[127] + 0.114 * rgb[247], 0.01);
  EXPECT_THAT((std::vector{rgb[367], rgb[487], rgb[607]}), testing::Each(grey[127]));
}

TEST_F(Scans, NanIsReportedByFile) {
  EXPECT_THAT(
      errors(manifest({scan("scan.nii"), copy_scan("nan.nii", "bad.nii").filename()})),
      HasSubstr(R"(t.csv:3: column "path": cannot read "bad.nii": expected finite values, found 1 NaN)"));
}

TEST_F(Scans, SettingsAndFilesThatDisagreeAreExplained) {
  EXPECT_THAT(errors(manifest({scan("scan.nii"), scan("small.nii"), scan("series-0")})),
              AllOf(HasSubstr("from [3, 5, 4]"), HasSubstr("preprocess.size = [4, 5, 6]")));
  EXPECT_THAT(errors(manifest({scan("scan.nii"), scan("slice.nii")})), HasSubstr("is a single slice"));
  EXPECT_THAT(errors(manifest({scan("scan.nii"), reference("L.png")})), HasSubstr("files of one kind"));
  EXPECT_THAT(load(manifest({scan("scan.nii"), scan("unoriented.nii")})).notes,
              Contains(HasSubstr("Spacings run from [1, 1, 0.5] to [3, 2, 1] mm")));
  settings.preprocess.size = {8, 8};
  EXPECT_THAT(refusal(scan("scan.nii")), HasSubstr("give [z, y, x]"));
  settings.preprocess.size = {8, 8, 8};
  EXPECT_THAT(refusal(reference("L.png")), HasSubstr("give [y, x]"));
  settings.preprocess.spacing = {0.001, 0.001, 0.001};
  EXPECT_THAT(refusal(scan("scan.nii")), HasSubstr("raise the spacing"));
  EXPECT_THAT(refusal(scan("stack.tif")), HasSubstr("does not give its own spacing"));
}

TEST_F(Scans, EachStepAndEachSliceNamesTheCache) {
  const fs::path table = manifest({copy_scan("series-0", "series")});
  settings.preprocess.size = {2, 2, 2};
  std::set<fs::path> caches{load(table).cache};
  settings.preprocess.window = {{0, 100}};
  caches.insert(load(table).cache);
  settings.preprocess.spacing = {1, 1, 1};
  caches.insert(load(table).cache);
  settings.preprocess.spacing = {2, 1, 1};
  caches.insert(load(table).cache);
  std::string slice = read_file(scratch / "series/z2.dcm");
  slice.back() ^= 1;
  scratch.write("series/z2.dcm", slice);
  caches.insert(load(table).cache);
  EXPECT_EQ(caches.size(), 5);
}

TEST_F(Scans, AFolderMustHoldOneWholeSeries) {
  const fs::path folder = copy_scan("series-0", "series");
  copy_scan("rtplan.dcm", "series/plan.dcm");
  scratch.write("series/notes.txt", "text");
  EXPECT_EQ(load(manifest({folder})).layout.shape[1], 4);
  copy_scan("scout.dcm", "series/more/extra.dcm");
  EXPECT_THAT(refusal(folder), AllOf(HasSubstr("one DICOM series, found 2"), HasSubstr("\"Scout\" (1 file")));
  fs::copy(folder / "z1.dcm", folder / "more/extra.dcm", fs::copy_options::overwrite_existing);
  EXPECT_THAT(refusal(folder), HasSubstr("at the same position"));
  fs::resize_file(folder / "more/extra.dcm", 400);
  EXPECT_THAT(refusal(folder), HasSubstr("\"more/extra.dcm\": damaged DICOM file"));
  fs::remove_all(folder / "more");
  fs::remove(folder / "z1.dcm");
  EXPECT_THAT(refusal(folder), HasSubstr(R"(expected 3 mm between "z0.dcm" and "z2.dcm", found 6 mm)"));
}

TEST_F(Scans, DicomsPatientIdCanBeTheGroup) {
  const fs::path table = manifest({scan("series-0"), scan("series-1")});
  settings.data.group.column = "dicom:PatientID";
  EXPECT_THAT(load(table, Depth::headers).samples.groups, ElementsAre("P7", "P7"));
}

TEST_F(Scans, ClassFoldersHoldFilesAndSeries) {
  settings.data.group.declined = true;
  copy_scan("scan.nii", "data/a/1.nii");
  copy_scan("series-3", "data/a/p2/study/ct");
  copy_scan("series-4", "data/b/p3");
  EXPECT_THAT(load(scratch / "data").samples.ids, ElementsAre("a/1.nii", "a/p2/study/ct", "b/p3"));
  copy_scan("inverted.dcm", "flat/a/1.dcm");
  copy_scan("overlaid.dcm", "flat/a/2");
  copy_scan("scout.dcm", "flat/b/3.dcm");
  EXPECT_THAT(load(scratch / "flat").layout.shape, ElementsAre(1, 5, 6));
  copy_scan("meta-4.mhd", "data/b/4.mhd");
  EXPECT_THAT(errors(scratch / "data"), HasSubstr("its voxels are missing"));
  copy_scan("meta-4.raw", "data/b/meta-4.raw");
  EXPECT_EQ(load(scratch / "data").samples.size(), 4);
  EXPECT_THAT(problems.warnings(), IsEmpty());
}

TEST_F(Scans, HeadersThatLieAreRefused) {
  const auto dim = "\3\0\6\0\5\0\4\0"sv;
  EXPECT_THAT(refusal(edited("scan.nii", dim, "\3\0\0\2\0\2\0\2"sv)), HasSubstr("cannot hold"));
  EXPECT_THAT(refusal(edited("scan.nii", dim, "\3\0\0\x7f\0\x7f\0\x7f"sv)), HasSubstr("the limit is"));
  EXPECT_THAT(refusal(edited("scout.dcm", "US\2\0\5\0"sv, "US\2\0\0\x70"sv)), HasSubstr("cannot hold"));
  EXPECT_THAT(refusal(scan("MR_truncated.dcm")), HasSubstr("truncated"));
  EXPECT_THAT(refusal(edited("rle/z0.dcm", "US\2\0\5\0"sv, "US\2\0\0\x70"sv)), HasSubstr("cannot hold"));
  for (const char* name : {"MR_small_jp2klossless.dcm", "MR_small_jpeg_ls_lossless.dcm"}) {
    EXPECT_THAT(refusal(edited(name, "US\2\0\x40\0"sv, "US\2\0\0\1"sv), Depth::decode),
                HasSubstr("but 64 x 64 of 16 are compressed"));
  }
  // Only inflating shows this one, and headers alone are not inflated.
  EXPECT_EQ(load(manifest({scan("lying.nii.gz")}), Depth::headers).layout.shape[3], 600);
  EXPECT_THAT(refusal(scan("lying.nii.gz"), Depth::decode), HasSubstr("but it inflates to 592"));
  EXPECT_THAT(refusal(edited("nrrd-0.nrrd", "6 5 4", "600 500 400")), HasSubstr("cannot hold"));
  EXPECT_THAT(refusal(edited("meta-0.mha", "6 5 4", "6 5 5")), HasSubstr("cannot hold"));
  EXPECT_THAT(refusal(edited("nrrd-0.nrrd", "short", "shirt")),
              AllOf(HasSubstr("damaged NRRD"), HasSubstr("shirt")));
  for (const char* name : {"nrrd-2.nrrd", "meta-2.mha"}) {
    EXPECT_THAT(refusal(edited(name, "6 5 4", "6 5 40"), Depth::decode), HasSubstr("but it inflates to 240"));
  }
}

TEST_F(Scans, ArchivesHoldVolumesToo) {
  settings.data.input = "";
  EXPECT_EQ(load(reference("volumes.npz")).layout, (SampleLayout{ElementType::uint8, {1, 6, 6, 6}, 255}));
  const Dataset dataset = load(scan("colour-volumes.npz"));
  EXPECT_THAT(dataset.notes, Contains(HasSubstr("volumes with channels last")));
  settings.data.array = scan("colour-volumes.npy");
  const Dataset planar = load(csv("label\na\nb\n"));
  EXPECT_THAT(planar.layout.shape, ElementsAre(3, 5, 6, 7));
  EXPECT_EQ(values(dataset), values(planar));
}

TEST_F(Scans, AnArrayFollowsTheRowsAndKeepsItsShape) {
  settings.data.input = "";
  const fs::path table = csv("label\na\nb\n");
  std::vector<float> counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  for (const char* name : {"rows-C.npy", "rows-F.npy"}) {
    settings.data.array = scan(name);
    EXPECT_THAT(load(table).layout.shape, ElementsAre(3, 4));
    EXPECT_EQ(values(load(table)), counting);
  }
  settings.preprocess.size = {1, 1};
  EXPECT_THAT(values(load(table)), ElementsAre(5.5, 17.5));
  settings.data.array = scan("rows-nan.npy");
  EXPECT_THAT(errors(table), HasSubstr("row 1: expected finite values, found 1 NaN and 1 infinite"));
  EXPECT_THAT(errors(csv("label\na\nb\na\n")), HasSubstr("expected a first axis of 3"));
}

}  // namespace
}  // namespace cleanfold::test
