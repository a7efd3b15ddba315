#include "tasks/metrics.hpp"

#include <cmath>
#include <map>

#include "base/json.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// For two classes, "no" and "yes", given the probabilities of "yes".
std::map<std::string, Metric> binary_metrics(const std::vector<int>& labels, const std::vector<double>& yes) {
  Predictions predictions{.classes = 2, .labels = labels, .losses = yes};
  for (const double p : yes) predictions.probabilities.insert(predictions.probabilities.end(), {1 - p, p});
  std::map<std::string, Metric> metrics;
  for (const Metric& metric : classification_metrics(predictions, {"no", "yes"}, 1))
    metrics[metric.name] = metric;
  return metrics;
}

std::vector<std::string> undefined_in(const std::map<std::string, Metric>& metrics) {
  std::vector<std::string> names;
  for (const auto& [name, metric] : metrics) {
    EXPECT_EQ(metric.value.has_value(), metric.reason.empty()) << name;
    if (!metric.value) names.push_back(name);
  }
  return names;
}

TEST(Metrics, EqualScikitLearnsWithTiesAndAbsentClasses) {
  const Json cases = read_json(reference_dir("folds") / "metrics.json");
  ASSERT_FALSE(cases.empty());
  for (const Json& example : cases) {
    Predictions predictions{example["classes"], example["labels"], example["probabilities"]};
    for (std::size_t i = 0; i < predictions.labels.size(); ++i) {
      predictions.losses.push_back(
          -std::log(predictions.probabilities[i * predictions.classes + predictions.labels[i]]));
    }
    const auto metrics = classification_metrics(predictions, std::vector<std::string>(predictions.classes),
                                                example["positive"]);
    ASSERT_EQ(metrics.size(), example["expected"].size());
    auto metric = metrics.begin();
    for (const auto& [name, value] : example["expected"].items()) {
      EXPECT_EQ(metric->name, name);
      EXPECT_NEAR(metric->value.value_or(NAN), value.get<double>(), 1e-12)
          << name << " of " << example["labels"];
      ++metric;
    }
  }
}

TEST(Metrics, F1IsZeroWhenNoPositiveIsPredicted) {
  EXPECT_EQ(binary_metrics({0, 1}, {0.1, 0.2})["f1"].value, 0.0);
}

TEST(Metrics, WithoutPositives) {
  auto metrics = binary_metrics({0, 0}, {0.1, 0.2});
  EXPECT_THAT(undefined_in(metrics),
              ElementsAre("auc", "average_precision", "balanced_accuracy", "f1", "sensitivity"));
  EXPECT_THAT(metrics["auc"].reason, HasSubstr("every sample is of class \"no\""));
  EXPECT_EQ(metrics["specificity"].value, 1.0);
  EXPECT_EQ(binary_metrics({0, 0}, {0.1, 0.9})["f1"].value, 0.0);
}

TEST(Metrics, WithoutNegatives) {
  auto metrics = binary_metrics({1, 1}, {0.1, 0.9});
  EXPECT_THAT(undefined_in(metrics),
              ElementsAre("auc", "average_precision", "balanced_accuracy", "specificity"));
  EXPECT_EQ(metrics["sensitivity"].value, 0.5);
}

TEST(Metrics, NoneIsDefinedWithoutSamplesOrWithNan) {
  EXPECT_EQ(undefined_in(binary_metrics({}, {})).size(), 8);
  auto metrics = binary_metrics({0, 1}, {0.1, NAN});
  EXPECT_EQ(undefined_in(metrics).size(), 8);
  EXPECT_THAT(metrics["accuracy"].reason, HasSubstr("not finite"));
}

TEST(Metrics, KnowTheirDirection) {
  for (const char* name : {"loss", "group_loss", "mae", "rmse"}) EXPECT_TRUE(lower_is_better(name)) << name;
  for (const char* name : {"auc", "group_f1", "r2", "dice"}) EXPECT_FALSE(lower_is_better(name)) << name;
}

}  // namespace
}  // namespace cleanfold::test
