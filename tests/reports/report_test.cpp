#include "records/history.hpp"
#include "reports/gathering/gather.hpp"
#include "reports/methods/methods.hpp"
#include "reports/publishing/publish.hpp"
#include "reports/table.hpp"
#include "tests/reports/made_up_run.hpp"

namespace cleanfold::test {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string methods_of(const MadeUpRun& run) {
  std::string text;
  for (const std::string& paragraph : methods_paragraphs(run.record, gather_results(run.record).summary))
    text += paragraph + '\n';
  return text;
}

TEST(Report, ServesEveryTaskBeforeAndAfterTraining) {
  const std::map<std::string, std::string> own_plot = {{"classification", "Confusion: b"},
                                                       {"ordinal", "Confusion: b"},
                                                       {"multilabel", "ROC: c2"},
                                                       {"regression", "Residuals: c2"},
                                                       {"segmentation", "Dice of class c2"}};
  for (const Task* task : all_tasks()) {
    const std::string& title = own_plot.at(task->name);
    MadeUpRun run({.task = task, .classes = 3});
    EXPECT_THAT(run.report(), HasSubstr("Of 6 folds: 6 not finished."));
    run.finish();
    const std::string page = run.report();
    EXPECT_THAT(page, HasSubstr("aria-label=\"" + title));
    EXPECT_THAT(page, HasSubstr("<h2>Worst cases</h2>"));
    EXPECT_THAT(page, Not(testing::ContainsRegex("[-\"ML ](nan|inf)[^a-z]")));
  }
}

TEST(Report, StaysSmallForManyEpochsFoldsClassesAndSamples) {
  for (const RunShape& shape : {RunShape{.folds = 2, .epochs = 5000}, RunShape{.samples = 600, .folds = 300},
                                RunShape{.classes = 150, .samples = 300},
                                RunShape{.task = &task_named("regression"), .classes = 1, .samples = 30000},
                                RunShape{.task = &task_named("segmentation"), .samples = 9000}}) {
    MadeUpRun run(shape);
    run.finish();
    EXPECT_LT(run.report().size(), 700'000);
  }
}

TEST(Report, ShowsTunedChoicesAndTheExternalTest) {
  MadeUpRun run;
  run.record.arms[0].recipe.tune = {Json{{"train.lr", 0.1}}, Json{{"train.lr", 0.01}}};
  run.finish(Json::parse(R"({"tuned": {"chosen": {"train.lr": 0.01}, "metric": "loss", "candidates": [
      {"settings": {"train.lr": 0.1}, "value": null}, {"settings": {"train.lr": 0.01}, "value": 0.41}]}})"));
  run.scratch.write("b/test.json",
                    R"({"samples": 7, "folds": 2, "metrics": {"auc": 0.875}, "trained_on": ["p1"]})");
  const Summary results = gather_results(run.record).summary;
  const Json summary = results;
  EXPECT_EQ(summary["arms"]["b"]["test"]["samples"], 7);
  EXPECT_EQ(json_line(summary["differences"]["settings"]),
            R"({"train.lr":{"a":{"tune":[0.1,0.01]},"b":0.001}})");
  for (const std::string& text : {summary_table(results), run.report()}) {
    EXPECT_THAT(text,
                HasSubstr("a fold 0, fold 1, fold 2: tuned to train.lr = 0.01, by the validation loss"));
    EXPECT_THAT(text, HasSubstr("b: its scores on data.test are not independent, as the folds trained on 1 "
                                "of its samples or their groups: p1"));
    EXPECT_THAT(text, HasSubstr("0.875"));
    EXPECT_THAT(text, HasSubstr("2 of 3 folds"));
  }
  EXPECT_THAT(run.report(), HasSubstr("<td>3 of 3 folds</td><td>loss 0.410</td>"));
  EXPECT_THAT(methods_of(run),
              HasSubstr("In the arm \"a\", the learning rate was 0.1 or 0.01 throughout; the values of "
                        "train.lr were chosen anew in each fold, from 2 candidates"));
}

TEST(Report, PlotsTheScoreAgainstTheFractionWhereNothingElseDiffers) {
  MadeUpRun run;
  run.settings(0).folds.train_fraction = 0.25;
  run.finish({{"samples", {{"train", 17}, {"held_out", 4}}}});
  EXPECT_THAT(run.report(), HasSubstr("Score by amount of data"));
  EXPECT_THAT(run.report(), HasSubstr("25% is 17 samples."));
  run.settings(0).train.lr = 0.5;
  run.finish({{"samples", {{"train", 17}, {"held_out", 4}}}});
  EXPECT_THAT(run.report(), Not(HasSubstr("Score by amount of data")));
}

TEST(Report, IsRemovedWhenTrainingBeginsAndWrittenWhenItEnds) {
  MadeUpRun run;
  run.finish();
  EXPECT_TRUE(write_summary(run.record).arms.front().out_of_fold);
  EXPECT_TRUE(fs::exists(run.scratch / "report.html"));
  begin_summary(run.record);
  EXPECT_FALSE(fs::exists(run.scratch / "report.html"));
}

TEST(Methods, SayWhatTheArmsShareOnceAndTheRestByArm) {
  MadeUpRun run;
  run.settings(1).model.pretrained = "/home/me/weights.pt";
  run.settings(1).train.patience = 3;
  run.settings(1).train.select = "best";
  for (const std::size_t arm : {0, 1}) {
    run.settings(arm).data.edges = "edges.csv";
    run.settings(arm).folds.stratify = false;
  }
  const std::string text = methods_of(run);
  EXPECT_THAT(
      text,
      HasSubstr("We used 3-fold cross-validation. Training saw the features and edges of held-out nodes"));
  EXPECT_THAT(text, HasSubstr("The learning rate was 0.001 throughout."));
  EXPECT_THAT(
      text,
      HasSubstr(
          "In the arm \"a\", the initial weights were random; training ran for 10 epochs on the whole"));
  EXPECT_THAT(text, HasSubstr("In the arm \"b\", the backbone started from weights.pt"));
  EXPECT_THAT(text, HasSubstr("training stopped after 3 epochs without a better validation loss"));
  EXPECT_THAT(text, HasSubstr("Of the 6 folds of all arms, 6 had not finished."));
  EXPECT_THAT(text, Not(HasSubstr("Holm")));
}

TEST(History, DropsATornLineAndEpochsThatWereTrainedAgain) {
  const Scratch scratch;
  const FoldFiles files(scratch.path(), {"a"});
  EXPECT_TRUE(read_history(files).empty());
  scratch.write(files.metrics,
                "{\"epoch\":1}\n{\"epoch\":2}\n{\"epoch\":3}\n{\"epoch\":2,\"step\":7}\n{\"epoch\":3,\"tr");
  const std::vector<Epoch> history = read_history(files);
  ASSERT_EQ(history.size(), 2);
  EXPECT_EQ(history.back().step, 7);
}

}  // namespace
}  // namespace cleanfold::test
