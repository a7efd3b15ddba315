#include "folds/leakage.hpp"

#include <fmt/format.h>

#include "base/json.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

Column column_of(const std::string& name, int values, int rows, std::string_view pattern = "{}") {
  Column column{name};
  for (int row = 0; row < rows; ++row)
    column.cells.push_back(fmt::format(fmt::runtime(pattern), row % values));
  return column;
}

std::vector<std::string> warnings_for(const Column& column, const Settings& settings = default_settings()) {
  Problems problems;
  report_possible_groups({column}, settings, problems);
  return problems.warnings();
}

TEST(IdenticalSamples, AreReportedOnlyAcrossFolds) {
  const Samples samples = samples_of({0, 1, 0, 1, 0});
  const std::vector<std::string> hashes{"a", "b", "a", "b", "c"};
  Problems problems;
  report_identical_samples(samples, hashes, {{0, 1, 0, 1, 1}}, problems);
  EXPECT_THAT(problems.warnings(), IsEmpty());
  report_identical_samples(samples, hashes, {{0, 1, 0, 1, 1}, {0, 1, 0, 0, 1}}, problems);
  EXPECT_THAT(problems.warnings(), one_message_with("2 samples in 1 set", R"(["s1", "s3"])"));
}

TEST(IdenticalSamples, AreListedUpToALimit) {
  Split split(1000);
  std::fill_n(split.begin(), 500, 1);
  Problems problems;
  report_identical_samples(samples_of(split), column_of("", 100, 1000).cells, {split}, problems);
  ASSERT_THAT(problems.warnings(),
              one_message_with("1000 samples in 100 sets", "and 6 more]", "and 95 more"));
  EXPECT_LT(problems.warnings()[0].size(), 600);
}

TEST(PossibleGroups, AreFoundByName) {
  for (const char* name : {"patient", "PatientID", "patientid", "Patient No.", "subjectId", "MRN", "pid",
                           "case_number", "StudyInstanceUID", "anon-participant", "USUBJID", "patient_id2"}) {
    EXPECT_THAT(warnings_for(column_of(name, 4, 400)), SizeIs(1)) << name;
    EXPECT_THAT(warnings_for(column_of(name, 400, 400)), IsEmpty()) << name;
  }
}

TEST(PossibleGroups, AreNotColumnsThatDescribeAPatient) {
  for (const char* name : {"patient_age", "PatientSex", "StudyDate", "lipid", "rapid", "staircase",
                           "age_of_patient", "num_cases", "num_lesion", "outpatient", "f12", "", "年齢"}) {
    EXPECT_THAT(warnings_for(column_of(name, 40, 120)), IsEmpty()) << name;
  }
  EXPECT_THAT(warnings_for(column_of("case", 2, 120)), IsEmpty());
}

TEST(PossibleGroups, AreFoundByManySmallGroupsOfIds) {
  EXPECT_THAT(warnings_for(column_of("owner_id", 40, 120)), SizeIs(1));
  EXPECT_THAT(warnings_for(column_of("site_id", 4, 120)), IsEmpty());
  for (const char* pattern : {"P{:03}", "sub-{}", "1.2.840.113.{}", "5f3a{:028x}", "患者{}"}) {
    EXPECT_THAT(warnings_for(column_of("who", 40, 120, pattern)), SizeIs(1)) << pattern;
  }
  for (const char* pattern :
       {"{}", "0.{}", "1e-{}", "{:03}Y", "2020-01-{}", "img/{}.png", "C50.{}", "1{:017}"}) {
    EXPECT_THAT(warnings_for(column_of("what", 40, 120, pattern)), IsEmpty()) << pattern;
  }
}

TEST(PossibleGroups, IgnoreMissingValues) {
  EXPECT_THAT(warnings_for({"patient", {"1", "2", "3", "", "", "NA", "NA"}}), IsEmpty());
}

TEST(PossibleGroups, AreReportedWithBothRemediesUntilOneIsTaken) {
  const Column column = column_of("patient", 5, 8);
  EXPECT_THAT(warnings_for(column), one_message_with("5 values in 8 rows", "6 rows",
                                                     "data.group = \"patient\"", "data.group = false"));
  Settings settings = default_settings();
  settings.data.group = {.column = "site"};
  EXPECT_THAT(warnings_for(column, settings), IsEmpty());
  settings.data.group = {.declined = true};
  EXPECT_THAT(warnings_for(column, settings), IsEmpty());
  settings.data = {.label = {{"patient"}}};
  EXPECT_THAT(warnings_for(column, settings), IsEmpty());
}

TEST(PossibleGroups, AreExactlyThePatientsInRealData) {
  CLEANFOLD_NEEDS_DATA();
  std::vector<std::string> found;
  for (const std::string name : {"chest-xray", "parkinsons", "flowers", "digits", "breast_cancer"}) {
    const Json table = read_json(reference_dir("folds") / (name + ".json"));
    for (const auto& [column, cells] : table["columns"].items()) {
      if (!warnings_for({column, cells.get<std::vector<std::string>>()}).empty()) found.push_back(column);
    }
  }
  EXPECT_THAT(found, testing::ElementsAre("patient_id", "subject"));
}

}  // namespace
}  // namespace cleanfold::test
