#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

class Targets : public Loading {
 protected:
  void predict(const std::string& task, const std::vector<std::string>& labels = {"label"}) {
    settings.data.task = &task_named(task);
    settings.data.label.names = labels;
  }
  static fs::path archive(const std::string& name) { return test::reference_dir("tables") / name; }
};

TEST_F(Targets, LabelsComeFromColumnsOfYesAndNo) {
  predict("multilabel", {"mass", "edema"});
  const Dataset dataset = load(csv("Edema;a;Mass\n1;5;no\nFALSE;6;Yes\n1,0;7;0.0\n"));
  EXPECT_THAT(dataset.samples.classes, ElementsAre("Mass", "Edema"));
  EXPECT_THAT(dataset.samples.targets, ElementsAre(0, 1, 1, 0, 0, 1));
  EXPECT_THAT(values(dataset), ElementsAre(5, 6, 7));
  EXPECT_THAT(
      errors(csv("edema,a,mass\n-1,5,0\n1,6,\n")),
      AllOf(HasSubstr(R"(t.csv:2: column "edema": expected 1 or 0)"), HasSubstr("found an empty cell")));
  settings.data.features = {"a", "edema"};
  EXPECT_THAT(errors(csv("edema,a,mass\n0,5,1\n")), HasSubstr("the label cannot be a feature"));
  predict("multilabel", {"mass", "Mass"});
  EXPECT_THAT(errors(csv("edema,a,mass\n0,5,1\n")), HasSubstr("names a column twice"));
}

TEST_F(Targets, LabelsComeFromListsHoweverTheyAreWritten) {
  predict("multilabel");
  for (const char* both :
       {"Mass|Edema", "Edema | Mass|", "Edema;Mass;Edema", "\"Edema, Mass\"", "\"['Edema', 'Mass']\""}) {
    const Dataset dataset = load(csv(fmt::format("a,label\n0,{}\n1,\n2,Mass\n", both)));
    EXPECT_THAT(dataset.samples.classes, ElementsAre("Edema", "Mass")) << both;
    EXPECT_THAT(dataset.samples.targets, ElementsAre(1, 1, 0, 0, 0, 1)) << both;
    EXPECT_THAT(dataset.notes, Contains(HasSubstr("no label applies (1 row)")));
  }
}

TEST_F(Targets, DoubtfulListsAreNotTakenSilently) {
  predict("multilabel");
  EXPECT_THAT(errors(csv("a,label\n0,Edema|Mass\n1,mass\n")), HasSubstr(R"("mass" and "Mass" (line 2))"));
  EXPECT_THAT(errors(csv("a,label\n0,Edema|Mass\n1,NaN\n")), HasSubstr("expected labels, found \"NaN\""));
  EXPECT_THAT(errors(csv("a,label\n0,0\n1,1\n")), HasSubstr("list several columns"));
  load(csv("a,label\n0,Edema Mass\n1,Mass\n"));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("no row has two labels")));
  load(csv("a,label\n0,Edema|Mass\n1,Mass.\n"));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("look alike")));
}

TEST_F(Targets, NumbersKeepTheirPrecisionAndFollowTheFilesDecimalMark) {
  predict("regression", {"age", "volume"});
  const Dataset dataset = load(csv("age\ta\tvolume\n61,1\t1\t1,234\n-0,3\t2\t2\n"));
  EXPECT_THAT(dataset.samples.classes, ElementsAre("age", "volume"));
  EXPECT_THAT(dataset.samples.targets, ElementsAre(61.1, 1.234, -0.3, 2));
  EXPECT_THAT(values(dataset), ElementsAre(1, 2));
}

TEST_F(Targets, MustBeFiniteNumbersThatVary) {
  predict("regression");
  EXPECT_THAT(errors(csv("a,label\n0,1\n1,\n2,NaN\n3,inf\n4,big\n")),
              AllOf(HasSubstr("4 problems"),
                    HasSubstr("t.csv:3: column \"label\": expected a number, found an empty")));
  EXPECT_THAT(errors(csv("a,label\n0,x\n1,y\n")), HasSubstr("data.task = \"classification\""));
  EXPECT_THAT(errors(csv("a,label\n0,1\n1,1.0\n")), HasSubstr("expected values that differ"));
}

TEST_F(Targets, ComeFromTheColumnsOfAnArray) {
  EXPECT_THAT(errors(archive("labels.npz")), HasSubstr("set data.task to \"multilabel\""));
  predict("multilabel");
  EXPECT_THAT(load(archive("labels.npz")).samples.targets, ElementsAre(1, 0, 1, 1, 0, 0));
  EXPECT_THAT(load(archive("parts.npz")).samples.targets, ElementsAre(1, 0, 1, 1, 0, 0));
  predict("regression", {"y", "age"});
  const Samples samples = load(archive("targets.npz")).samples;
  EXPECT_THAT(samples.classes, ElementsAre("y_0", "y_1", "age"));
  EXPECT_THAT(samples.targets, ElementsAre(0.125, 1.125, 61, 2.125, 3.125, 70, 4.125, 5.125, 45));
}

}  // namespace
}  // namespace cleanfold::test
