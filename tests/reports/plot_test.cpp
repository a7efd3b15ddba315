#include "reports/html/curves.hpp"
#include "tests/reports/examples.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using namespace html;

TEST(Scale, ShowsAnyValuesBetweenAFewDistinctTicks) {
  Random random(0);
  for (int round = 0; round < 4000; ++round) {
    const auto spacing = static_cast<Spacing>(round % 4);
    const double size =
        spacing == Spacing::whole ? 1000 * random.uniform() : std::pow(10, 60 * random.uniform() - 30);
    const double spread = round % 5 == 0 ? 0 : std::pow(10, 10 * random.uniform() - 6);
    std::vector<double> values = {size, size * (1 + spread)};
    if (spacing == Spacing::whole) values = {std::ceil(values[0]), std::ceil(values[1])};
    const Scale scale({.spacing = spacing}, {values[0], NAN, values[1], INFINITY});
    for (const double value : values) ASSERT_THAT(scale.place(value), testing::DoubleNear(0.5, 0.5)) << round;
    const std::vector<Tick> ticks = scale.ticks(6);
    ASSERT_THAT(ticks.size(), testing::AllOf(testing::Ge(1), testing::Le(9))) << round;
    for (std::size_t i = 0; i < ticks.size(); ++i) {
      ASSERT_NEAR(scale.place(ticks[i].value), 0.5, 0.501) << round;
      ASSERT_TRUE(i == 0 || ticks[i].text != ticks[i - 1].text) << ticks[i].text << " in round " << round;
    }
  }
}

TEST(Plot, ThinningKeepsTheEndsAndASpike) {
  std::vector<Point> points;
  for (int i = 0; i < 10000; ++i) points.push_back({static_cast<double>(i), i == 4321 ? 9.0 : 1.0});
  const std::vector<Point> kept = thinned(points, 100);
  EXPECT_LE(kept.size(), 100);
  EXPECT_TRUE(std::ranges::is_sorted(kept, {}, &Point::x));
  EXPECT_EQ(kept.back().x - kept.front().x, 9999);
  EXPECT_EQ(std::ranges::max(kept, {}, &Point::y).x, 4321);
}

TEST(Plot, ShortensNamesBetweenCharacters) {
  EXPECT_EQ(shortened("äöüßéèê", 5), "äö…èê");
  EXPECT_EQ(shortened("äöüßé", 5), "äöüßé");
}

TEST(Curves, EncloseTheAucAndTheAveragePrecision) {
  Random random(0);
  for (int round = 0; round < 50; ++round) {
    const auto [samples, outputs] = random_example(task_named("classification"), 2, 40, random);
    const std::vector<Ranked> ranking = rank_for(samples, outputs, samples.positive);
    const std::vector<Metric> metrics = score(samples, outputs);
    const auto expected = [&](const char* name) {
      return *std::ranges::find(metrics, name, &Metric::name)->value;
    };
    EXPECT_NEAR(area_under(roc_curve(ranking)), expected("auc"), 1e-12);
    EXPECT_NEAR(area_under(precision_recall_curve(ranking)), expected("average_precision"), 1e-12);
    EXPECT_NEAR(area_under(mean_curve({roc_curve(ranking), {{0, 1}, {1, 1}}})), (expected("auc") + 1) / 2,
                0.005);
  }
}

TEST(Curves, CalibrationPartsNoTie) {
  std::vector<Ranked> ranking;
  for (int i = 0; i < 200; ++i) ranking.push_back({i < 50 ? 0.75 : 0.25, i, i < 25 || i >= 170});
  const std::vector<Point> curve = calibration_curve(ranking);
  ASSERT_EQ(curve.size(), 2);
  EXPECT_THAT(curve[0], testing::FieldsAre(0.75, 0.5));
  EXPECT_THAT(curve[1], testing::FieldsAre(0.25, 0.2));
}

}  // namespace
}  // namespace cleanfold::test
