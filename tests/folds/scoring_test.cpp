#include "folds/scoring.hpp"

#include <cmath>
#include <map>

#include "base/json.hpp"
#include "folds/units.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::map<std::string, Metric> scores(const Samples& samples, const std::vector<int>& rows,
                                     const std::vector<double>& values) {
  std::map<std::string, Metric> metrics;
  for (const Metric& metric : score(samples, {rows, values, std::vector(rows.size(), 1.0)})) {
    EXPECT_EQ(metric.value.has_value(), metric.reason.empty()) << metric.name;
    metrics[metric.name] = metric;
  }
  return metrics;
}

TEST(Scoring, EqualsScikitLearnsForEveryTaskAndItsGroups) {
  const Json cases = read_json(reference_dir("folds") / "tasks.json");
  ASSERT_FALSE(cases.empty());
  for (const Json& example : cases) {
    const Samples samples{.ids = example["groups"],
                          .groups = example["groups"],
                          .labels = example["labels"],
                          .classes = example["classes"],
                          .task = &task_named(example["task"].get<std::string>()),
                          .targets = example["targets"]};
    const auto metrics =
        score(samples, {first_rows(samples.groups.size()), example["values"], example["losses"]});
    std::vector<std::string> names;
    for (const auto& item : example["expected"].items()) names.push_back(item.key());
    ASSERT_EQ(metric_names(samples), names);
    for (const Metric& metric : metrics) {
      EXPECT_NEAR(metric.value.value_or(NAN), example["expected"][metric.name].get<double>(), 1e-10)
          << metric.name << " of " << example["task"];
    }
  }
}

TEST(Scoring, LeavesOutALabelThatNoSampleHas) {
  const Samples samples{
      .classes = {"a", "b"}, .task = &task_named("multilabel"), .targets = {1, 0, 0, 0, 1, 1}};
  auto metrics = scores(samples, {1, 0}, {0.2, 0.1, 0.9, 0.3});
  EXPECT_EQ(metrics["auc"].value, 1.0);
  EXPECT_EQ(metrics["f1"].value, 1.0);
  EXPECT_EQ(scores(samples, {0}, {0.9, 0.1})["auc"].reason, "every sample has the same labels");
  EXPECT_THAT(scores(samples, {0, 1}, {0.9, NAN, 0.1, 0.1})["auc"].reason, HasSubstr("not finite"));
}

TEST(Scoring, HasNoR2ForATargetThatDoesNotVary) {
  const Samples samples{.classes = {"age"}, .task = &task_named("regression"), .targets = {0.1, 0.1, 0.1, 7}};
  auto metrics = scores(samples, {0, 1, 2}, {1.1, 1.1, 1.1});
  EXPECT_EQ(metrics["r2"].reason, "every sample has the same target");
  EXPECT_DOUBLE_EQ(metrics["mae"].value.value_or(NAN), 1);
  EXPECT_THAT(scores(samples, {0, 3}, {1, INFINITY})["mae"].reason, HasSubstr("not finite"));
}

TEST(Scoring, GroupsWithMixedLabelsAreLeftOutOfTheGroupMetrics) {
  const Samples samples = samples_of({0, 1, 0, 1, 1, 0}, {"c", "c", "a", "b", "b", "d"});
  const std::vector<double> values{0.1, 0.9, 0.9, 0.1, 0.8, 0.2, 0.6, 0.4, 0.2, 0.8, 0.3, 0.7};
  auto metrics = scores(samples, first_rows(6), values);
  EXPECT_DOUBLE_EQ(*metrics["accuracy"].value, 2.0 / 6);
  // a has 0.2 and d 0.7, against 0.6 for the positive b.
  EXPECT_DOUBLE_EQ(*metrics["group_accuracy"].value, 2.0 / 3);
  EXPECT_DOUBLE_EQ(*metrics["group_auc"].value, 0.5);
  metrics = scores(samples, {0, 1}, {0.1, 0.9, 0.9, 0.1});
  EXPECT_THAT(metrics["group_accuracy"].reason, HasSubstr("in each group here the samples differ"));

  const Samples findings{.ids = std::vector<std::string>(5),
                         .groups = {"a", "a", "b", "b", "c"},
                         .classes = {"x", "y"},
                         .task = &task_named("multilabel"),
                         .targets = {1, 0, 1, 1, 0, 1, 0, 1, 1, 0}};
  const Grouped groups = by_group(findings, {first_rows(5), std::vector(10, 0.5)});
  EXPECT_THAT(groups.samples.ids, ElementsAre("b", "c"));
  EXPECT_THAT(groups.samples.targets, ElementsAre(0, 1, 1, 0));
}

TEST(Scoring, GroupMetricsAreUndefinedWhereMostGroupsHaveMixedLabels) {
  auto metrics = scores(samples_of({0, 1, 0, 1, 0}, {"b", "b", "c", "c", "a"}), {4}, {0.9, 0.1});
  EXPECT_EQ(metrics["accuracy"].value, 1.0);
  EXPECT_THAT(metrics["group_accuracy"].reason, HasSubstr(R"(in 2 of 3 groups, such as "b")"));
}

TEST(MaskStems, AreTheFileStemsUnlessThoseCollideOrAreUnsafe) {
  const auto stems = [](const std::vector<std::string>& ids) { return mask_stems({.ids = ids}); };
  EXPECT_THAT(stems({"images/hippocampus_001.nii.gz", "b.PNG", "dicom/1.2.840/"}),
              ElementsAre("hippocampus_001", "b", "1.2.840"));
  EXPECT_THAT(stems({"../p1/ct.nii", "/p2/ct.nii"}), ElementsAre("p1_ct", "p2_ct"));
  EXPECT_THAT(stems({"a.png", "A.jpg", "0_a"}), ElementsAre("0_a", "1_A", "2_0_a"));
  EXPECT_THAT(stems({"..", "a b:\n", std::string(300, 'x')}),
              ElementsAre("_", "a_b__", std::string(200, 'x')));
}

}  // namespace
}  // namespace cleanfold::test
