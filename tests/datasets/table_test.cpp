#include "tests/datasets/loading.hpp"

namespace cleanfold::test {
namespace {

using Tables = Loading;

TEST_F(Tables, ColumnsWithARoleAreNotFeatures) {
  settings.data.group.column = "patient_id";
  settings.data.id = "case";
  settings.folds.column = "fold";
  settings.data.ignore = {"site"};
  const fs::path file = csv("case,Patient ID,fold,site,a,b,label\n007,P1,0,x,1,TRUE,u\n7,p1,1,y,3,false,v\n");
  const Dataset dataset = load(file);
  EXPECT_THAT(values(dataset), ElementsAre(1, 1, 3, 0));
  EXPECT_THAT(dataset.samples.ids, ElementsAre("007", "7"));
  EXPECT_THAT(dataset.samples.groups, ElementsAre("P1", "p1"));
  EXPECT_THAT(dataset.samples.first_of_group, ElementsAre(0, 0));
  EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr(R"(taken as one: "P1" and "p1")")));
  EXPECT_THAT(dataset.supplied_folds, ElementsAre("0", "1"));
  std::vector<std::string> others;
  for (const Column& column : dataset.other_columns) others.push_back(column.name);
  EXPECT_THAT(others, ElementsAre("case", "site", "a", "b"));

  settings.data.features = {"b", "a"};
  EXPECT_THAT(values(load(file)), ElementsAre(1, 1, 0, 3));
  settings.data.features = {"a", "label"};
  EXPECT_THAT(errors(file), HasSubstr("the label cannot be a feature"));
}

TEST_F(Tables, NumericLabelsGoByValue) {
  const Dataset dataset = load(csv("a,label\n0,10\n0,1.0\n0,-1\n0,1\n0,2.0\n"));
  EXPECT_THAT(dataset.samples.classes, ElementsAre("-1", "1", "2", "10"));
  EXPECT_THAT(dataset.samples.labels, ElementsAre(3, 1, 0, 1, 2));
  EXPECT_EQ(dataset.samples.positive, -1);
}

TEST_F(Tables, SaysWhichClassIsPositive) {
  const fs::path file = csv("a,label\n0,normal\n0,cancer\n");
  EXPECT_THAT(load(file).notes, Contains(HasSubstr("positive class is \"normal\"")));
  settings.data.positive = "cancer";
  EXPECT_EQ(load(file).samples.positive, 0);
  settings.data.positive = "cancre";
  EXPECT_THAT(errors(file), HasSubstr("is no class (did you mean \"cancer\"?)"));
  EXPECT_THAT(errors(csv("a,label\n0,x\n0,y\n0,z\n")), HasSubstr("is for two classes, found 3"));
}

TEST_F(Tables, RefusesLabelsThatAreNoClasses) {
  EXPECT_THAT(errors(csv("a,label\n0,x\n1,x\n")), HasSubstr("at least two classes"));
  EXPECT_THAT(errors(csv("a,label\n0,0.1\n1,2.7\n2,3.3\n")), HasSubstr("looks continuous"));
  EXPECT_THAT(errors(csv("a,label\n0,Été\n1,été\n")), HasSubstr("differ only in case or spaces"));
  EXPECT_THAT(errors(csv("a,label\n0,0\n1,NA\n2,1\n")), HasSubstr("expected a label, found \"NA\""));
}

TEST_F(Tables, WarnsOfLabelsThatLookAlike) {
  for (const char* twin : {"cafe\u0301", "café.", "\uff43afé"}) {
    EXPECT_EQ(load(csv(fmt::format("a,label\n0,café\n1,{}\n", twin))).samples.classes.size(), 2);
    EXPECT_THAT(problems.warnings(), ElementsAre(HasSubstr("look alike")));
  }
}

TEST_F(Tables, AGroupWrittenAsAFloatIsTheSameGroup) {
  settings.data.group.column = "g";
  const Samples samples = load(csv("g,a,label\n12,0,x\n12.0,0,y\n012,0,x\n120,0,x\n")).samples;
  EXPECT_THAT(samples.groups, ElementsAre("12", "12.0", "012", "120"));
  EXPECT_THAT(samples.first_of_group, ElementsAre(0, 0, 0, 3));
}

TEST_F(Tables, ListsAllProblemsTogether) {
  settings.data.id = "id";
  settings.data.group.column = "g";
  const std::string message =
      errors(csv("id,g,a,name,label\n1,p,inf,S1,x\n1,,,S2,y\n,q,1e39,S3,\n4,q,oops,S4,x\n"));
  for (const char* part :
       {R"(t.csv:2: column "a": expected a finite number, found "inf")",
        "duplicate id \"1\", first on line 2", "t.csv:3: column \"g\": expected a group",
        "t.csv:4: column \"id\": expected an id", "beyond float32",
        "t.csv:4: column \"label\": expected a label", "found \"oops\"", "set data.id = \"name\""}) {
    EXPECT_THAT(message, HasSubstr(part));
  }
}

TEST_F(Tables, CountsWhatItDoesNotList) {
  std::string text = "a,label\n1,y\n";
  for (int row = 0; row < 27; ++row) text += "inf,x\n";
  EXPECT_THAT(errors(csv(text)),
              AllOf(HasSubstr("21 problems"), HasSubstr("and 7 more cells that are not finite")));
}

TEST_F(Tables, SuggestsTheSettingThatIsMeant) {
  EXPECT_THAT(errors(csv("a,lable\n1,x\n2,y\n")), HasSubstr("for data.label (did you mean \"lable\"?)"));
  EXPECT_THAT(errors(csv("scan,label\na.png,x\nb.png,y\n")), HasSubstr("set data.input = \"scan\""));
  EXPECT_THAT(errors(scratch / "t.cvs"), HasSubstr("did you mean"));
}

TEST_F(Tables, ASecondArmFailsOnErrorsThatAreListedAlready) {
  errors(csv("a,label\ninf,x\n1,y\n"));
  EXPECT_FALSE(load_dataset(settings, scratch / "cache", Depth::decode, problems));
  EXPECT_EQ(problems.errors().size(), 1);
}

}  // namespace
}  // namespace cleanfold::test
