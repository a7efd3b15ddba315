#include "planning/init/init.hpp"

#include <fmt/format.h>

#include "base/random.hpp"
#include "settings/experiment.hpp"
#include "tests/datasets/layouts/arrays.hpp"

namespace cleanfold::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Init : public testing::Test {
 protected:
  /// 40 rows. In `row`, {0} is its number, {1} that of a pair of rows, {2} and {3} are 0 or 1, {4} is a
  /// measurement, and {5} an image.
  fs::path table(const std::string& header, const std::string& row, const std::string& name = "t.csv") const {
    std::string text = header + '\n';
    for (int i = 0; i < 40; ++i) {
      const std::string image = fmt::format("scans/{}.npy", i);
      if (row.find("{5}") != std::string::npos) write_arrays(scratch, {image});
      text += fmt::format(fmt::runtime(row), i, i / 2, i / 2 % 2, i % 3 / 2, i * 7 % 40 + 0.25, image) + '\n';
    }
    return scratch.write(name, text);
  }

  /// The settings that it prints, read from another folder.
  Settings guess(const fs::path& data) {
    problems = {};
    printed = propose_experiment(data, {}, problems);
    EXPECT_THAT(problems.errors(), IsEmpty()) << printed;
    return load_experiment(elsewhere.write("exp.toml", printed), {}).arms.front().settings;
  }

  Scratch scratch;
  Scratch elsewhere;
  Problems problems;
  std::string printed;
};

TEST_F(Init, TellsTheRolesOfATablesColumns) {
  const Settings s = guess(table("No;Patient ID;dose;Diagnosis;remark;fold;empty;smoker",
                                 "{0};P{1};{4};d{2};seen {0} times;{2};;{3}"));
  EXPECT_EQ(s.data.path, scratch / "t.csv");
  EXPECT_THAT(s.data.label.names, ElementsAre("Diagnosis"));
  EXPECT_EQ(s.data.task->name, "classification");
  EXPECT_EQ(s.data.group.column, "Patient ID");
  EXPECT_EQ(s.data.id, "No");
  EXPECT_EQ(s.folds.column, "fold");
  EXPECT_THAT(s.data.ignore, ElementsAre("remark", "empty"));
}

TEST_F(Init, IsNotMisledByNamesRemarksOrAbsentFiles) {
  EXPECT_THAT(guess(table("x,class_id", "{4},{1}")).data.label.names, ElementsAre("class_id"));
  const Settings s = guess(table("scan,a,b,c,d,e,sick,remark", "{0}.nii,{4},{4},{4},{4},{4},{2},seen; {0}"));
  EXPECT_THAT(s.data.label.names, ElementsAre("sick"));
  EXPECT_THAT(s.data.ignore, ElementsAre("scan", "remark"));
}

TEST_F(Init, OffersClassesWithEmptyCellsAsAnotherLabel) {
  write_arrays(scratch, {"scans/unread.npy"});
  const std::string rows = read_file(table("file,age,covid,sex", "{5},{4},{2},{3}"));
  guess(scratch.write("t.csv", rows + "scans/unread.npy,50,,1\n"));
  EXPECT_THAT(printed, HasSubstr("; or \"covid\"\n"));
}

TEST_F(Init, TheFindingIsThePositiveClass) {
  for (const auto& [finding, rest] :
       std::vector<std::pair<std::string, std::string>>{{"cancer", "normal"},
                                                        {"tumour", "normal"},
                                                        {"covid", "other"},
                                                        {"covid", "noncovid"},
                                                        {"COVID", "non-COVID"},
                                                        {"infected", "uninfected"},
                                                        {"glioma", "no_tumor"},
                                                        {"abnormal", "normal"},
                                                        {"not normal", "normal"},
                                                        {"other", "healthy"},
                                                        {"benign", "normal"},
                                                        {"atypia", "benign"},
                                                        {"atypical", "typical"},
                                                        {"HER2+", "HER2-"},
                                                        {"AD", "CN"},
                                                        {"glioma", "notumor"},
                                                        {"effusion", "nofinding"},
                                                        {"M", "B"},
                                                        {"clear_cell_carcinoma", "oncocytoma"},
                                                        {"disease", "disease free"},
                                                        {"malignant", "naevus"},
                                                        {"1", "0"},
                                                        {"grade3", "grade2"},
                                                        {"Y", "N"}}) {
    // The finding is the commoner class here, so only the names can tell.
    const fs::path file =
        scratch.write("t.csv", fmt::format("x,label\n5,{0}\n7,{0}\n6,{1}\n", finding, rest));
    EXPECT_EQ(guess(file).data.positive, finding);
  }
}

TEST_F(Init, WhereTheNamesDoNotTellTheRarerClassIsPositive) {
  EXPECT_EQ(guess(scratch.write("t.csv", "x,label\n5,covid\n6,viral\n7,viral\n")).data.positive, "covid");
  EXPECT_THAT(printed, HasSubstr("as the rarer one"));
}

TEST_F(Init, GroupsByThePathsAndDropsFoldsThatDivideThem) {
  for (int i = 0; i < 40; ++i) write_arrays(scratch, {fmt::format("patient{}_{}.npy", i / 2, i)});
  const Settings s = guess(table("file,fold,label", "patient{1}_{0}.npy,{3},{2}"));
  EXPECT_EQ(s.data.group_pattern, R"((patient\d+))");
  EXPECT_THAT(printed, HasSubstr(R"(group_pattern = '(patient\d+)')"));
  EXPECT_EQ(s.folds.column, "");
  EXPECT_EQ(guess(table("file,patient,label", "patient{1}_{0}.npy,{1},{2}")).data.group_pattern, "");
}

TEST_F(Init, DoesNotUseFoldsThatDivideAPatient) {
  EXPECT_EQ(guess(table("patient,x,fold,label", "P{1},{4},{3},{2}")).folds.column, "");
  EXPECT_THAT(printed, HasSubstr("# column = \"fold\""));
}

TEST_F(Init, TellsTheTaskByTheLabels) {
  EXPECT_EQ(guess(table("a,b,weight", "{2},{3},{4}")).data.task->name, "regression");
  EXPECT_EQ(guess(table("x,findings", "{4},a{2}|b{3}")).data.task->name, "multilabel");
  EXPECT_THAT(guess(table("file,Edema,Mass", "{5},{2},{3}")).data.label.names, ElementsAre("Edema", "Mass"));
  EXPECT_THAT(guess(table("a,b,sick", "{2},{3},{3}")).data.label.names, ElementsAre("sick"));
  EXPECT_THAT(guess(table("file,sex,age,view", "{5},s{2},{4},v{3}")).data.label.names, ElementsAre("view"));
  const Settings masked = guess(table("seg_path,ct,label", "{5},./{5},{2}"));
  EXPECT_TRUE(masked.data.task->has_masks);
  EXPECT_EQ(masked.data.input, "ct");
}

TEST_F(Init, FindsAGraphOnlyWhereTheEdgesNameItsNodes) {
  table("id,x,label", "n{0},{4},{2}", "papers.csv");
  table("from,to", "n{0},n{1}", "cites.csv");
  EXPECT_EQ(guess(scratch.path()).data.edges, scratch / "cites.csv");
  table("from,to", "q{0},q{1}", "cites.csv");
  EXPECT_FALSE(guess(scratch.path()).is_graph());
}

TEST_F(Init, LooksInsideAFolder) {
  write_arrays(scratch,
               {"set/train/cat/1.npy", "set/train/cat/2.npy", "set/train/dog/1.npy", "set/test/3.npy"});
  const Settings s = guess(scratch.path());
  EXPECT_EQ(s.data.path, scratch / "set/train");
  EXPECT_EQ(s.folds.k, 3);
  table("name,legs", "n{0},{2}", "set/train/about.csv");
  EXPECT_EQ(guess(scratch.path()).data.path, scratch / "set/train");
  EXPECT_THAT(problems.warnings(), Contains(HasSubstr("about.csv is not used")));
  table("x,y", "{4},{2}", "set/train/more.csv");
  EXPECT_THAT(error_from([&] { guess(scratch.path()); }), HasSubstr("about.csv, more.csv; name one"));
}

TEST_F(Init, StillProposesWhatCannotRunYet) {
  const fs::path file = table("file,label", "{5},{2}");
  fs::remove(scratch / "scans/7.npy");
  EXPECT_THAT(propose_experiment(file, {}, problems), HasSubstr("input = \"file\""));
  EXPECT_THAT(problems.errors(), ElementsAre(HasSubstr("t.csv:9")));
  EXPECT_THAT(error_from([&] { guess(table("id,same", "{0},1")); }), HasSubstr("name it \"label\""));
}

TEST_F(Init, WhateverTheTableItPrintsAnExperimentOrRefuses) {
  const std::vector<std::string> names = {"label", "id",     "",         "fold", "patient",
                                          "mask",  "a\x7f#", "\"x\ny\"", "é'\\", "split"};
  const std::vector<std::string> cells = {"{0}",   "P{1}",     "{2}",           "{4}", "",
                                          "a|{3}", "x{0}.png", "\"\x01\n{3}\"", "nan", "1e999"};
  Random random(1);
  int proposed = 0;
  for (int trial = 0; trial < 200; ++trial) {
    std::string header = "first";
    std::string row = cells[random.below(cells.size())];
    for (auto count = random.below(5); count > 0; --count) {
      header += ',' + names[random.below(names.size())];
      row += ',' + cells[random.below(cells.size())];
    }
    try {
      printed = propose_experiment(table(header, row), {}, problems);
    } catch (const InputError&) {
      continue;
    }
    ++proposed;
    EXPECT_NO_THROW(load_experiment(elsewhere.write("exp.toml", printed), {})) << printed;
  }
  EXPECT_GT(proposed, 50);
}

}  // namespace
}  // namespace cleanfold::test
