#include "datasets/groups/clues.hpp"

#include <fmt/format.h>

#include <set>

#include "base/random.hpp"
#include "datasets/layouts/group_pattern.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Two classes of subjects. In `form`, {0} is the class, {1} the subject, {2} the sample's number within it,
/// {3} the row, {4} the subject's number within its class, {5} a random number and {6} a word for {1}.
Dataset with_paths(std::string_view form, int subjects = 24, int each = 4) {
  Dataset data{.samples = {.classes = {"sick", "well"}}};
  Random random(1);
  for (int row = 0; row < subjects * each; ++row) {
    const int subject = row / each;
    data.samples.labels.push_back(subject % 2);
    data.paths.push_back(fmt::format(fmt::runtime(form), data.samples.classes[subject % 2], subject,
                                     row % each, row, subject / 2, random.next(),
                                     std::string(3, static_cast<char>('A' + subject % 26))));
  }
  data.samples.ids = data.paths;
  return data;
}

Column column_of(const std::string& name, int values, int rows, std::string_view form = "{}") {
  Column column{name};
  for (int row = 0; row < rows; ++row)
    column.cells.push_back(
        fmt::format(fmt::runtime(form), row % values, std::string(3, static_cast<char>('a' + row % values))));
  return column;
}

Dataset with_column(const Column& column) {
  Dataset data{.other_columns = {column}};
  for (std::size_t row = 0; row < column.cells.size(); ++row) data.samples.ids.push_back(std::to_string(row));
  return data;
}

Problems problems_of(const Dataset& data, const Settings& settings = default_settings(), bool begun = false) {
  Problems problems;
  report_subject_clues(data, data.samples, settings, begun, problems);
  return problems;
}

bool refused(const Column& column) {
  return !problems_of(with_column(column)).errors().empty();
}

TEST(PathClues, ComeWithAPatternThatGivesExactlyTheSubjects) {
  for (const char* form : {"{0}/patient{1:02}/slice{2}.png",
                           "{0}/patient{1:02}_slice{2}.png",
                           "{0}/Patient {1} ({2}).png",
                           "{0}/slice{2}_anonPatientID{1}.png",
                           "{0}/patient{1}slice{2}.png",
                           "axial{2}/{0}/patient{1}.png",
                           "sub-{1:02}/ses-{2}/anat/sub-{1:02}_ses-{2}_T1w.nii.gz",
                           "images/case{1}_day{2}.png",
                           "{0}/{1:04}/{2}.png",
                           "{0}/{1:04}/{5}.png",
                           "{0}/{6}/{2}.png",
                           "{0}/patient{6}/{5}.png",
                           "{0}/{6}_slice{2}.png",
                           "/data/export_20240101/{1}/ct/{2}.nii",
                           "{1:08}_{2:03}.png",
                           "{0}/{0}-{1}-{2}.jpeg",
                           "OAS1_{1:04}_MR1_mpr-1_{2}.jpg",
                           "{1}_2020010{2}.dcm",
                           "{0}/P{1:02}_{3}.png",
                           "{0}/{1:03}x{2}.png",
                           "site{4}/scan_{1:03}_{2}/",
                           "skip{2}/p{1}_{5}.png",
                           "{0}/{6}_{2}.jpg",
                           "BraTS20_Training_{1:03}_{3}.png",
                           "LIDC-IDRI-{1:04}_{3}.png",
                           "{1:05}_{5}.png",
                           "{5}_6c6{1:02}a_MG.png",
                           "slice{2}_{1:04}.png"}) {
    const Dataset data = with_paths(form);
    const auto clues = find_subject_clues(data, default_settings());
    ASSERT_FALSE(clues.empty()) << form;
    ASSERT_NE(clues[0].group_pattern, "") << form;
    const GroupPattern pattern(clues[0].group_pattern);
    std::set<std::string> groups;
    for (std::size_t row = 0; row < data.paths.size(); ++row) {
      groups.insert(pattern.group_of("", data.paths[row]));
      ASSERT_EQ(pattern.group_of("", data.paths[row]), pattern.group_of("", data.paths[row / 4 * 4])) << form;
    }
    EXPECT_EQ(groups.size(), 24) << form << ' ' << pattern.setting();
    EXPECT_THAT(problems_of(data).errors(), ElementsAre(HasSubstr(pattern.setting()))) << form;
  }
}

TEST(PathClues, AreNotFoundInOrdinaryNames) {
  for (const char* form : {"{0}/{3}.png",
                           "{0}/IMG_{3:04}.jpg",
                           "{0}/{0}.{3}.jpg",
                           "{0}/{0} ({3}).png",
                           "{0}/patient{3}.png",
                           "{0}/patient{3}_slice{2}.png",
                           "{0}/{5:x}.png",
                           "{0}/case_{5:x}.png",
                           "{0}/{5}_{5:x}_n.jpg",
                           "{0}/site{1:02}/{2}.png",
                           "{0}/batch_{1}_{2}.png",
                           "images_{1:03}/{3}.png",
                           "{0}/tile_{1}_{2}.png",
                           "{0}/2020-01-{1:02}/{2}.png",
                           "{0}/IMG_202001{1:02}_{2}.jpg",
                           "{0}/{1:02}/{1:02}{3:04}.png",
                           "{0}/sub-r{1:03}s{3:03}.nii",
                           "{0}/slice{1}_{2}.png",
                           "{0}/t{2}/slice{1}.png",
                           "imagesTr/hippocampus_{3:03}_0000.nii.gz",
                           "{0}/showcase{2}x{3}.png"}) {
    const Problems problems = problems_of(with_paths(form));
    EXPECT_THAT(problems.errors(), IsEmpty()) << form;
    EXPECT_THAT(problems.warnings(), IsEmpty()) << form;
  }
}

TEST(PathClues, SitesWhoseSamplesDifferInTheirLabelsAreNoPatients) {
  for (const char* form : {"{1:03}_S_{3:04}.nii", "TCGA-A{1}-{3:04}.png", "{6}_{2}.jpg", "{5}_{1:03}.png"}) {
    Dataset data = with_paths(form);
    for (int row = 0; row < 96; ++row) data.samples.labels[row] = row % 2;
    EXPECT_THAT(find_subject_clues(data, default_settings()), IsEmpty()) << form;
  }
}

TEST(PathClues, ThePatternCoversClassesThatAreNamedInDifferentWays) {
  Dataset data = with_paths("{0}/person{1}_{2}.png", 40);
  for (int row = 80; row < 160; ++row)
    data.paths[row] =
        fmt::format("well/{}IM-{:04}-0001-{:04}.png", row < 120 ? "" : "NORMAL2-", row / 4, row % 4);
  const GroupPattern pattern(find_subject_clues(data, default_settings()).at(0).group_pattern);
  std::map<std::string, int> sizes;
  for (const std::string& path : data.paths) ++sizes[pattern.group_of("", path)];
  EXPECT_THAT(sizes, AllOf(testing::SizeIs(40), testing::Each(testing::Pair(testing::_, 4))));
}

TEST(PathClues, NumbersThatStartAgainInEachClassAreNoRefusal) {
  for (const char* form : {"{0}/{4}.png", "{0}/{4}_{0}.png", "{0}/case{4}.png", "{0}_case{4}.png"})
    EXPECT_THAT(find_subject_clues(with_paths(form, 24, 1), default_settings()), IsEmpty()) << form;
  const Problems problems = problems_of(with_paths("{0}/patient{4}.png", 24, 1));
  EXPECT_THAT(problems.errors(), IsEmpty());
  EXPECT_EQ(problems.warnings().size(), 1);

  Dataset one_in_both = with_paths("{0}/patient{1}.png", 24, 1);
  one_in_both.paths[1] = "well/patient0.png";
  EXPECT_THAT(problems_of(one_in_both).errors(), ElementsAre(HasSubstr("\"patient0\"")));
}

TEST(PathClues, TheSubjectMayBeWhatIsPredicted) {
  Dataset data = with_paths("subject{1}/{2}.png");
  for (std::size_t row = 0; row < data.paths.size(); ++row)
    data.samples.labels[row] = static_cast<int>(row / 4);
  EXPECT_THAT(find_subject_clues(data, default_settings()), IsEmpty());
}

TEST(PathClues, ThePatternCoversOtherSpellingsAndSamplesWithoutASubject) {
  Dataset data = with_paths("{0}/person{1}_{2}.png");
  data.paths[1] = "sick/Person_0_1.png";
  data.paths[4] = "well/IM-1.png";
  const GroupPattern pattern(find_subject_clues(data, default_settings()).at(0).group_pattern);
  EXPECT_EQ(pattern.group_of("", data.paths[0]), "0");
  EXPECT_EQ(pattern.group_of("", data.paths[1]), "0");
  EXPECT_EQ(pattern.group_of("", data.paths[4]), "well/IM-1.png");
}

TEST(PathClues, NamesOfCopiesAreNoRefusalOnceTheCopiesAreKeptTogether) {
  Dataset data = with_paths("{0}/{1}_{2}.png");
  EXPECT_EQ(problems_of(data).errors().size(), 1);
  for (int row = 0; row < 96; ++row) data.samples.first_copy.push_back(row / 4 * 4);
  EXPECT_THAT(problems_of(data).errors(), IsEmpty());
  data.paths = with_paths("{0}/patient{1}_{2}.png").paths;
  EXPECT_EQ(problems_of(data).errors().size(), 1);
}

TEST(ColumnClues, AreFoundByName) {
  for (const char* name : {"patient", "PatientID", "patientid", "Patient No.", "subjectId", "MRN", "pid",
                           "case_number", "StudyInstanceUID", "anon-participant", "USUBJID", "patient_id2",
                           "patient_nbr", "Patient ID (anon)", "patient_id_x", "slide_id"}) {
    EXPECT_TRUE(refused(column_of(name, 4, 400))) << name;
    EXPECT_FALSE(column_clue(column_of(name, 400, 400))) << name;
  }
  EXPECT_TRUE(refused(column_of("case", 8, 400)));
  EXPECT_TRUE(refused(column_of("lesion", 40, 120)));
}

TEST(ColumnClues, AreNotColumnsThatDescribeAPatient) {
  for (const char* name : {"patient_age", "PatientSex", "StudyDate", "lipid", "rapid", "staircase",
                           "age_of_patient", "num_cases", "num_lesion", "outpatient", "f12", "", "年齢",
                           "patient_zip_code", "site_id", "diagnosis_id"}) {
    EXPECT_FALSE(column_clue(column_of(name, 40, 120))) << name;
  }
  EXPECT_FALSE(column_clue(column_of("case", 2, 120)));
  EXPECT_FALSE(column_clue({"patient", {"1", "2", "3", "", "", "NA", "NA"}}));
}

TEST(ColumnClues, OrdinaryCategoriesAreNoRefusal) {
  for (const char* name : {"study", "study_name", "lesion", "specimen", "animal"})
    EXPECT_FALSE(column_clue(column_of(name, 6, 120, "{1}"))) << name;
  EXPECT_FALSE(column_clue(column_of("where", 30, 120, "site{:02}")));
  EXPECT_FALSE(column_clue(column_of("PT", 30, 120, "1{}.5")));
  EXPECT_FALSE(refused(column_of("PT", 12, 120)));
  EXPECT_FALSE(refused(column_of("drug", 12, 120, "D{:02}")));
}

TEST(ColumnClues, AreFoundByManySmallGroupsOfIds) {
  EXPECT_TRUE(refused(column_of("owner_id", 40, 120)));
  for (const char* form : {"P{:03}", "sub-{}", "1.2.840.113.{}", "5f3a{:028x}", "患者{}"})
    EXPECT_TRUE(refused(column_of("who", 40, 120, form))) << form;
  for (const char* form : {"{}", "0.{}", "1e-{}", "{:03}Y", "2020-01-{}", "img/{}.png", "C50.{}", "1{:017}"})
    EXPECT_FALSE(column_clue(column_of("what", 40, 120, form))) << form;
}

TEST(ColumnClues, CodesAreSubjectsOnlyIfTheLabelsGoWithThem) {
  for (const Column& column :
       {column_of("icd10", 30, 120, "C{:02}"), column_of("PT", 30, 120), column_of("route_id", 30, 120)}) {
    Dataset data = with_column(column);
    for (int row = 0; row < 120; ++row) data.samples.labels.push_back(row / 30 % 2);
    EXPECT_THAT(problems_of(data).errors(), IsEmpty()) << column.name;
    for (int row = 0; row < 120; ++row) data.samples.labels[row] = row % 2;
    EXPECT_EQ(problems_of(data).errors().size(), 1) << column.name;
  }
}

TEST(ColumnClues, AnUnusedColumnOfAnyNameIsFoundIfEachOfItsGroupsHasOneLabel) {
  const auto errors = [](const char* name, int run_of_labels) {
    Dataset data = with_column(column_of(name, 30, 120));
    for (int row = 0; row < 120; ++row) data.samples.labels.push_back(row / run_of_labels % 2);
    EXPECT_THAT(problems_of(data).warnings(), IsEmpty()) << name;
    return problems_of(data).errors().size();
  };
  EXPECT_EQ(errors("paciente", 1), 1);
  EXPECT_EQ(errors("paciente", 30), 0);
  EXPECT_EQ(errors("mmse_score", 1), 0);
}

TEST(ColumnClues, BlanksAreToBeFilledFirst) {
  EXPECT_THAT(problems_of(with_column({"patient", {"1", "1", "2", "3", "", ""}})).errors(),
              ElementsAre(HasSubstr("First fill its 2 empty cells")));
}

TEST(ColumnClues, AColumnOfNamesCanBeTheId) {
  EXPECT_THAT(problems_of(with_column({"recording", with_paths("patient{1}_{2}").paths})).errors(),
              ElementsAre(HasSubstr(R"(data.id = "recording" and data.group_pattern = '(patient\d+)')")));
  EXPECT_TRUE(refused({"name", with_paths("phon_R01_S{1:02}_{2}").paths}));
}

TEST(SubjectClues, AreRefusedUntilGroupsAreNamedOrDeclined) {
  Dataset data = with_column(column_of("patient", 5, 8));
  EXPECT_THAT(problems_of(data).errors(),
              ElementsAre(AllOf(HasSubstr(R"("0" (in "0" and "5"))"), HasSubstr("data.group = \"patient\""),
                                HasSubstr("data.group = false"))));
  Settings declined = default_settings();
  declined.data.group.declined = true;
  EXPECT_THAT(find_subject_clues(data, declined), IsEmpty());

  const Problems begun = problems_of(data, default_settings(), true);
  EXPECT_THAT(begun.errors(), IsEmpty());
  EXPECT_THAT(begun.warnings(), ElementsAre(HasSubstr("keeps its splits")));

  data.samples.groups = column_of("", 5, 8).cells;
  EXPECT_THAT(problems_of(data).warnings(), IsEmpty());
  data.samples.groups = column_of("", 2, 8).cells;
  EXPECT_THAT(problems_of(data).errors(), IsEmpty());
  EXPECT_THAT(problems_of(data).warnings(), ElementsAre(HasSubstr("The groups do not keep them together")));
}

TEST(SubjectClues, AnAnonymisersPatientIdIsNoRefusal) {
  Dataset data = with_paths("{3}.dcm", 4, 1);
  data.dicom_patients = {"", "", "", "7"};
  EXPECT_THAT(find_subject_clues(data, default_settings()), IsEmpty());
  data.dicom_patients = {"000", "000", "000", "000"};
  EXPECT_THAT(problems_of(data).errors(), IsEmpty());
  data.dicom_patients = {"5", "6", "5", "7"};
  EXPECT_THAT(problems_of(data).errors(), ElementsAre(HasSubstr(R"(data.group = "dicom:PatientID")")));
}

}  // namespace
}  // namespace cleanfold::test
