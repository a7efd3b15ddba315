// tests/e2e/test_mask_metrics.py compares whole runs with MONAI.

#include <cmath>

#include "folds/scoring.hpp"
#include "folds/units.hpp"
#include "tasks/masks/components.hpp"
#include "tasks/masks/surfaces.hpp"
#include "tasks/segmentation.hpp"
#include "tests/folds/examples.hpp"

namespace cleanfold::test {
namespace {

using Classes = std::vector<std::uint8_t>;

// One row of pixels, with a digit for each class and "-" where it is ignored.
Classes row_of(std::string_view text) {
  Classes classes;
  for (const char digit : text) classes.push_back(digit == '-' ? ignored_class : digit - '0');
  return classes;
}

// Pairs of a predicted and a true mask, all of one patient.
std::map<std::string, Metric> mask_scores(const std::vector<std::pair<std::string, std::string>>& cases,
                                          double lesion_iou = 0.1) {
  const Samples samples{.ids = std::vector<std::string>(cases.size()),
                        .groups = std::vector<std::string>(cases.size(), "p"),
                        .classes = {"background", "liver", "tumour"},
                        .task = &task_named("segmentation")};
  Outputs outputs{first_rows(cases.size()), {}, std::vector(cases.size(), 1.0)};
  for (const auto& [predicted, truth] : cases) {
    const Grid grid{2, {1, 1, static_cast<int>(truth.size())}, {1, 3, 1}};
    std::ranges::copy(measure_case(samples, row_of(predicted), row_of(truth), grid, {{1}, lesion_iou}, [] {}),
                      std::back_inserter(outputs.values));
  }
  std::map<std::string, Metric> metrics;
  for (const Metric& metric : score(samples, outputs)) metrics[metric.name] = metric;
  return metrics;
}

TEST(MaskScoring, AClassInNeitherMaskHasNoScoreAndOneInASingleMaskHasTheWorst) {
  auto metrics = mask_scores({{"0110", "0011"}});
  EXPECT_EQ(metrics["dice"].value, 0.5);
  EXPECT_EQ(metrics["hd95_tumour"].reason, "class \"tumour\" is neither present nor predicted");
  EXPECT_FALSE(mask_scores({{"00", "00"}})["iou"].value);
  for (const auto& [predicted, truth] : {std::pair("0200", "0000"), {"0000", "0200"}}) {
    metrics = mask_scores({{predicted, truth}});
    for (const char* name : {"dice", "iou", "nsd", "lesion_f1"}) EXPECT_EQ(metrics[name].value, 0) << name;
    EXPECT_EQ(metrics["hd95"].value, 5);
  }
}

TEST(MaskScoring, IgnoredPositionsCountForNeitherMask) {
  auto metrics = mask_scores({{"11022", "110--"}});
  EXPECT_EQ(metrics["lesion_f1"].value, 1);
  EXPECT_FALSE(metrics["dice_tumour"].value);
}

TEST(MaskScoring, IgnoredSlicesNeitherSplitALesionNorMakeASurface) {
  const Grid grid{3, {7, 3, 3}};
  const Classes truth = row_of("111111111---------111111111------------------111111111000000000");
  const Classes predicted(truth.size(), 1);
  const RegionCounts counts = MaskComparison(predicted, truth, grid).measure({"", {1}}, 0, 0.1);
  EXPECT_EQ(counts.lesions, 2);
  EXPECT_EQ(counts.surface, (9 + 8 + 9) + (9 + 8 + 8 + 9));
}

TEST(MaskScoring, AnIgnoredOutlineLeavesTheSurfaceAndTheLesionsAsTheyAre) {
  const Classes truth = row_of("0-11-0-1-0");
  const RegionCounts counts = MaskComparison(truth, truth, {2, {1, 1, 10}}).measure({"", {1}}, 0, 0.1);
  EXPECT_EQ(counts.lesions, 4);
  EXPECT_EQ(counts.surface_within, 6);
}

TEST(MaskScoring, EachLesionIsMatchedAtMostOnce) {
  EXPECT_DOUBLE_EQ(*mask_scores({{"11111", "11011"}})["lesion_f1"].value, 2.0 / 3);
  EXPECT_EQ(mask_scores({{"11111", "11011"}}, 0.4)["lesion_f1"].value, 0);
}

TEST(MaskScoring, AGroupIsScoredOnItsSummedCounts) {
  auto metrics = mask_scores({{"1110", "1110"}, {"0000", "1000"}});
  EXPECT_EQ(metrics["dice"].value, 0.5);
  EXPECT_DOUBLE_EQ(*metrics["group_dice"].value, 6.0 / 7);
  EXPECT_DOUBLE_EQ(*metrics["group_lesion_f1"].value, 2.0 / 3);
  EXPECT_EQ(metrics["group_hd95"].value, 2.5);
}

TEST(Components, TheLastLineOfASliceDoesNotTouchTheFirstOfTheNext) {
  Classes classes = row_of("000100001100100000000000");
  keep_largest_components(classes, {3, {2, 3, 4}}, std::array{Region{"", {1}}}, std::array{0});
  EXPECT_EQ(classes, row_of("000000001100000000000000"));
}

TEST(Components, WhatIsRemovedFromARegionStaysInTheRegionsAroundIt) {
  const std::array regions = {Region{"whole", {1, 2, 3}}, Region{"core", {2, 3}}, Region{"enhancing", {3}}};
  const auto cleaned = [&](const std::vector<int>& chosen) {
    Classes classes = row_of("1332312310230");
    keep_largest_components(classes, {3, {1, 1, 13}}, regions, chosen);
    return classes;
  };
  EXPECT_EQ(cleaned({0}), row_of("1332312310000"));
  EXPECT_EQ(cleaned({1}), row_of("1332311110110"));
  EXPECT_EQ(cleaned({2}), row_of("1332212210220"));
  EXPECT_EQ(cleaned({2, 1, 0}), row_of("1332211110000"));
}

TEST(Surfaces, DistancesEqualThoseOfASearchOverAllPairs) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Grid grid;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      grid.size[axis] = 1 + static_cast<int>(random.below(7));
      grid.spacing[axis] = 0.3 + 4 * random.uniform();
    }
    std::array<std::vector<Position>, 2> points;
    for (std::vector<Position>& side : points) {
      const double share = random.uniform() / 3;
      for (int place = 0; place < grid.lines() * grid.size[2]; ++place) {
        if (random.uniform() < share) side.push_back({place / grid.size[2], place % grid.size[2]});
      }
    }
    if (points[1].empty()) continue;
    std::vector<float> expected;
    for (const Position& a : points[0]) {
      double nearest = HUGE_VAL;
      for (const Position& b : points[1]) {
        const int slices = a.line / grid.size[1] - b.line / grid.size[1];
        nearest =
            std::min(nearest, std::hypot(slices * grid.spacing[0],
                                         (a.line % grid.size[1] - b.line % grid.size[1]) * grid.spacing[1],
                                         (a.x - b.x) * grid.spacing[2]));
      }
      expected.push_back(static_cast<float>(nearest));
    }
    std::vector<float> found = distances_between(points[0], points[1], grid);
    std::ranges::sort(expected);
    std::ranges::sort(found);
    ASSERT_THAT(found, testing::Pointwise(testing::FloatNear(1e-4F), expected));
  }
}

}  // namespace
}  // namespace cleanfold::test
