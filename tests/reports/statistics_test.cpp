#include <cmath>

#include "base/json.hpp"
#include "reports/statistics/bootstrap.hpp"
#include "reports/statistics/delong.hpp"
#include "tasks/weighted_metric.hpp"
#include "tests/reports/examples.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

DeLong delong(const std::vector<int>& labels, const std::vector<double>& a, const std::vector<double>& b) {
  const auto ranked = [&](const std::vector<double>& scores) {
    const Example example = two_classes(labels, scores);
    return rank_for(example.samples, example.outputs, 1);
  };
  return delong_test(ranked(a), ranked(b));
}

TEST(DeLong, GivesTheWorkedExample) {
  const DeLong test = delong({1, 1, 1, 1, 0, 0, 0, 0, 0}, {.9, .8, .6, .4, .7, .4, .3, .2, .1},
                             {.8, .5, .3, .6, .7, .5, .4, .6, .1});
  EXPECT_DOUBLE_EQ(test.auc_a, 0.875);
  EXPECT_DOUBLE_EQ(test.auc_b, 0.6);
  EXPECT_NEAR(test.z, 1.45699, 5e-6);
  EXPECT_NEAR(test.p, 0.14512, 5e-6);
}

TEST(DeLong, EqualsItsDefinitionWithTies) {
  const Json cases = read_json(reference_dir("reports") / "delong.json");
  ASSERT_FALSE(cases.empty());
  for (const Json& example : cases) {
    const DeLong test = delong(example["labels"], example["a"], example["b"]);
    EXPECT_NEAR(test.auc_a, example["auc_a"], 1e-12);
    EXPECT_NEAR(test.auc_b, example["auc_b"], 1e-12);
    EXPECT_NEAR(test.z, example["z"], 1e-9);
    EXPECT_NEAR(test.p, example["p"], 1e-9);
  }
}

TEST(DeLong, IsUndefinedWithoutVarianceOrWithALoneSample) {
  EXPECT_TRUE(std::isnan(delong({1, 1, 0, 0}, {.9, .2, .3, .1}, {.8, .3, .4, .2}).p));
  EXPECT_TRUE(std::isnan(delong({1, 0, 0, 0}, {.9, .2, .3, .1}, {.3, .8, .4, .2}).p));
  EXPECT_TRUE(std::isnan(delong({1, 1}, {.9, .2}, {.3, .8}).auc_a));
  EXPECT_TRUE(std::isnan(delong({0, 0}, {.9, .2}, {.3, .8}).auc_a));
}

TEST(WeightedMetric, EqualsTheScoreOfRepeatedSamplesForEveryTaskAndMetric) {
  Random random(0);
  int undefined = 0;
  for (int round = 0; round < 750; ++round) {
    const auto [samples, outputs] = random_example(*all_tasks()[round % all_tasks().size()],
                                                   2 + round / 4 % 3, round % 7 < 3 ? 4 : 25, random);
    const std::vector<int> weights = {1, static_cast<int>(random.below(3)), static_cast<int>(random.below(4)),
                                      0};
    const auto width = static_cast<std::ptrdiff_t>(values_per_sample(samples));
    std::vector<int> units;
    Outputs repeated;
    for (const int row : outputs.rows) {
      units.push_back(row == 1 ? 0 : static_cast<int>(random.below(weights.size())));
      for (int copy = 0; copy < weights[units.back()]; ++copy) {
        repeated.rows.push_back(row);
        repeated.losses.push_back(outputs.losses[row]);
        std::copy_n(outputs.values.begin() + row * width, width, std::back_inserter(repeated.values));
      }
    }
    for (const Metric& metric : score(samples, repeated)) {
      const double value = weighted_metric(samples, outputs, metric.name, units)(weights);
      ASSERT_EQ(std::isnan(value), !metric.value) << metric.name << " in round " << round;
      if (metric.value) {
        ASSERT_NEAR(value, *metric.value, 1e-8) << metric.name << " in round " << round;
      }
      undefined += metric.value ? 0 : 1;
    }
  }
  EXPECT_GT(undefined, 20);
}

class Bootstrap : public testing::Test {
 protected:
  Bootstrap() { example.samples.groups = reference["groups"]; }

  Resampled resample(const std::string& metric, int resamples = 2000, int seed = 0) const {
    return bootstrap(example.samples, {example.outputs}, metric, resamples, seed);
  }
  double width(const std::string& metric) const {
    const auto [low, high] = *percentile_interval(resample(metric).draws);
    return high - low;
  }

  Json reference = read_json(reference_dir("reports") / "bootstrap.json");
  Example example = two_classes(reference["labels"], reference["p"]);
};

TEST_F(Bootstrap, AgreesWithSciPyOverPatients) {
  for (const auto& [metric, expected] : reference["expected"].items()) {
    const Resampled resampled = resample(metric, 20000);
    const auto [low, high] = *percentile_interval(resampled.draws);
    EXPECT_EQ(resampled.units, 60);
    EXPECT_NEAR(resampled.value, expected["value"], 1e-12);
    EXPECT_NEAR(low, expected["ci95"][0], 0.006) << metric;
    EXPECT_NEAR(high, expected["ci95"][1], 0.006) << metric;
  }
}

TEST_F(Bootstrap, IsNarrowerIfTheGroupsAreForgotten) {
  const double over_patients = width("auc");
  example.samples.groups.clear();
  EXPECT_LT(width("auc"), 0.6 * over_patients);
}

TEST_F(Bootstrap, FollowsTheSeedAloneAndGainsNothingFromARepeatedRepeat) {
  EXPECT_EQ(resample("auc").draws, resample("auc").draws);
  EXPECT_NE(resample("auc").draws, resample("auc", 2000, 1).draws);
  EXPECT_EQ(resample("auc").draws,
            bootstrap(example.samples, {example.outputs, example.outputs}, "auc", 2000, 0).draws);
}

TEST_F(Bootstrap, ScoresGroupsAsTheFoldsDo) {
  for (const Metric& metric : score(example.samples, example.outputs))
    EXPECT_NEAR(resample(metric.name, 1).value, *metric.value, 1e-12) << metric.name;
}

TEST(PercentileInterval, InterpolatesLikeNumPyAndNeedsMostDrawsDefined) {
  EXPECT_THAT(*percentile_interval({5, NAN, 1, 3}),
              testing::ElementsAre(testing::DoubleEq(1.1), testing::DoubleEq(4.9)));
  EXPECT_FALSE(percentile_interval({5, NAN, NAN, 3}));
}

}  // namespace
}  // namespace cleanfold::test
