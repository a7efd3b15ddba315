#include "planning/segmentation_plan.hpp"

#include "base/random.hpp"
#include "planning/unet_cost.hpp"
#include "settings/schema.hpp"
#include "tests/support/fixtures.hpp"

namespace cleanfold::test {
namespace {

using Sizes = std::vector<std::vector<int>>;

const Budget two_cores{.cores = 2, .host_bytes = 8e9};
const Budget large_gpu{.gpu_bytes = 40e9, .cores = 8, .host_bytes = 64e9};

Settings planned(const std::vector<std::int64_t>& shape, const std::vector<double>& spacing,
                 const Budget& budget, std::size_t samples = 200, std::size_t classes = 3) {
  Settings settings = default_settings();
  settings.data.task = &task_named("segmentation");
  settings.preprocess.spacing = spacing;
  const Fingerprint data{
      .samples = samples, .outputs = classes, .axes = shape.size() - 1, .median_shape = shape};
  for (const Proposal::Line& line : propose_training(settings, data, budget).lines)
    EXPECT_EQ(find_declaration(line.key)->assign(settings, line.value), std::nullopt) << line.key;
  resolve_defaults(settings, data);
  return settings;
}

TEST(SegmentationPlan, OnAGpuTheHippocampusGetsNnUNetsNetwork) {
  const Settings s = planned({1, 36, 50, 35}, {1, 1, 1}, large_gpu);
  EXPECT_EQ(s.train.patch, (std::vector{40, 56, 40}));
  EXPECT_EQ(s.model.channels, (std::vector{32, 64, 128, 256}));
  EXPECT_EQ(s.train.optimizer, "sgd");
}

TEST(SegmentationPlan, ThickSlicesAreLeftAloneUntilTheOtherAxesHaveCaughtUp) {
  const Settings s = planned({2, 20, 320, 320}, {3.6, 0.625, 0.625}, large_gpu);
  EXPECT_EQ(Sizes(s.model.strides.begin(), s.model.strides.begin() + 4),
            (Sizes{{1, 1, 1}, {1, 2, 2}, {1, 2, 2}, {2, 2, 2}}));
  EXPECT_EQ(Sizes(s.model.kernels.begin(), s.model.kernels.begin() + 3),
            (Sizes{{1, 3, 3}, {1, 3, 3}, {3, 3, 3}}));
  EXPECT_EQ(s.augment.tilt, 0);
}

TEST(SegmentationPlan, ThickSlicesAreTurnedWithinTheirOwnPlane) {
  EXPECT_EQ(planned({1, 20, 320, 320}, {4, 0.5, 0.5}, large_gpu).augment.plane, "y-x");
  EXPECT_EQ(planned({1, 320, 20, 320}, {0.5, 4, 0.5}, large_gpu).augment.plane, "z-x");
  EXPECT_EQ(planned({1, 320, 320, 20}, {0.5, 0.5, 4}, large_gpu).augment.plane, "z-y");
}

TEST(SegmentationPlan, OneFineAxisOrAThinStackGetsADeepNetwork) {
  for (const Settings& s : {planned({1, 400, 550}, {0.308, 0.154}, large_gpu),
                            planned({1, 128, 1024, 512}, {0.047, 0.002, 0.012}, large_gpu),
                            planned({1, 5, 512, 512}, {1, 1, 1}, large_gpu)}) {
    EXPECT_GE(s.model.channels.size(), 6);
    EXPECT_EQ(s.model.kernels.back(), std::vector(s.train.patch.size(), 3));
  }
}

TEST(SegmentationPlan, AGpuThatFitsNoNetworkIsRefused) {
  EXPECT_THROW(planned({1, 36, 50, 35}, {1, 1, 1}, {.gpu_bytes = 1e8}), InputError);
}

TEST(SegmentationPlan, MoreTimeGivesMoreTraining) {
  double before = 0;
  for (const double minutes : {1, 6, 60, 600}) {
    const Settings s = planned({1, 200, 300, 300}, {1, 1, 1}, {minutes, 0, 4, 64e9});
    const double work = unet_cost(s, 1, 3).flops * s.train.batch_size * s.train.steps.value_or(0);
    EXPECT_GT(work, 2 * before);
    before = work;
  }
}

TEST(SegmentationPlan, AnyDataGetsANetworkThatFitsItsPatchAndTheMemory) {
  Random random(1);
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<std::int64_t> shape = {1 + static_cast<int>(random.below(4))};
    std::vector<double> spacing;
    for (int axis = 0; axis < 2 + trial % 2; ++axis) {
      shape.push_back(std::llround(std::pow(trial % 2 == 0 ? 5000 : 900, random.uniform())));
      spacing.push_back(std::pow(12, random.uniform()));
    }
    const Budget budget = trial % 3 == 0 ? two_cores : Budget{.gpu_bytes = 4e9 + 76e9 * random.uniform()};
    const std::size_t classes = 2 + random.below(trial % 5 == 0 ? 120 : 4);
    const Settings s = planned(shape, spacing, budget, 2 + random.below(500), classes);
    SCOPED_TRACE(testing::PrintToString(shape) + testing::PrintToString(spacing));
    ASSERT_EQ(s.model.strides.size(), s.model.channels.size());
    EXPECT_GT(s.train.steps, 0);
    EXPECT_TRUE(std::ranges::max(s.train.patch) < 64 || s.model.channels.size() >= 3);
    for (std::size_t axis = 0; axis < spacing.size(); ++axis) {
      int stride = 1;
      for (const std::vector<int>& stage : s.model.strides) stride *= stage[axis];
      EXPECT_EQ(s.train.patch[axis] % stride, 0);
      EXPECT_LE(s.train.patch[axis], shape[axis + 1] + stride);
      EXPECT_TRUE(stride == 1 || s.train.patch[axis] / stride >= 4);
    }
    EXPECT_LT(training_bytes(s, unet_cost(s, shape[0], classes), classes, budget.gpu_bytes > 0),
              budget.gpu_bytes > 0 ? budget.gpu_bytes : budget.host_bytes / 2);
  }
}

}  // namespace
}  // namespace cleanfold::test
