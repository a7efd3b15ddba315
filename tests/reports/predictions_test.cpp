#include "reports/predictions.hpp"

#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

// Of two samples in two folds, where only the second fold is done and gave `values`.
class PredictionsCsv : public testing::Test {
 protected:
  std::string csv(const std::vector<double>& values) const {
    const RunRecord run{
        .folder = scratch.path(), .samples = samples, .splits = {{0, 1}}, .arms = {{.name = "main"}}};
    const FoldFiles files = run.files_of({"main", 0, 1});
    scratch.write(files.result,
                  json_line(FoldResult{.status = FoldStatus::done, .training = TrainingReport()}));
    scratch.write(files.predictions, json_line(outputs_to_json(samples, {{1}, values, {0.5}})));
    return arm_tables(run, "main").predictions;
  }

  Scratch scratch;
  Samples samples{.ids = {"x/a.nii.gz", "x/b.nii.gz"}, .groups = {"p", "q"}, .classes = {"A", "B"}};
};

TEST_F(PredictionsCsv, OfClasses) {
  samples.labels = {1, 0};
  EXPECT_EQ(csv({0.25, 0.75}),
            "id,group,repeat,fold,label,prediction,p_A,p_B\nx/b.nii.gz,q,0,1,A,B,0.25,0.75\n");
}

TEST_F(PredictionsCsv, HoldNoFormula) {
  samples = {.ids = {"a", "=1+1"}, .labels = {1, 0}, .classes = {"-1", "1"}};
  EXPECT_THAT(csv({0.25, 0.75}), testing::EndsWith("\n'=1+1,,0,1,-1,1,0.25,0.75\n"));
}

TEST_F(PredictionsCsv, OfLabels) {
  samples.task = &task_named("multilabel");
  samples.targets = {0, 0, 1, 1};
  EXPECT_EQ(
      csv({0.5, 0.75}),
      "id,group,repeat,fold,label,prediction,p_A,p_B,label_A,label_B\nx/b.nii.gz,q,0,1,A|B,B,0.5,0.75,1,1\n");
}

TEST_F(PredictionsCsv, OfTargets) {
  samples.task = &task_named("regression");
  samples.targets = {1, 2, 3, 4};
  EXPECT_EQ(csv({-1, 5}),
            "id,group,repeat,fold,label_A,label_B,prediction_A,prediction_B\nx/b.nii.gz,q,0,1,3,4,-1,5\n");
  samples.classes = {"A"};
  samples.targets = {1, 2};
  EXPECT_EQ(csv({2.5}), "id,group,repeat,fold,label,prediction\nx/b.nii.gz,q,0,1,2,2.5\n");
}

TEST_F(PredictionsCsv, OfMasks) {
  samples.task = &task_named("segmentation");
  samples.classes = {"background", "A", "B"};
  std::vector<double> counts{9, 9, 9, 3, 3, 5, 0, 0, 0};
  RegionCounts{3, 3, 5, 2.5, 1, 2, 8, 1, 4}.append_to(counts);
  RegionCounts().append_to(counts);
  const std::string start =
      "id,group,repeat,fold,dice_A,dice_B,iou_A,iou_B,hd95_A,hd95_B,nsd_A,nsd_B,lesion_f1_A,lesion_f1_B,"
      "mask\n"
      "x/b.nii.gz,q,0,1,0.75,,0.6,,2.5,,0.25,,0.5,,";
  EXPECT_EQ(csv(counts), start + "\n");
  scratch.write("main/fold-1/masks/b.nii.gz", "");
  EXPECT_EQ(csv(counts), start + "fold-1/masks/b.nii.gz\n");
}

}  // namespace
}  // namespace cleanfold::test
