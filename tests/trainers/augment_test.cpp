#include "trainers/feed/augment.hpp"

#include <ATen/ATen.h>

#include <numeric>

#include "settings/schema.hpp"
#include "tests/support/fixtures.hpp"
#include "trainers/feed/smoothing.hpp"

namespace cleanfold::test {
namespace {

class Augmenting : public testing::Test {
 protected:
  /// `count` augmented copies of one sample.
  at::Tensor copies_of(const at::Tensor& sample, std::int64_t count) const {
    std::vector<std::uint64_t> seeds(count);
    std::iota(seeds.begin(), seeds.end(), 1);
    at::Tensor batch = at::stack(std::vector(count, sample));
    augment(settings, draw_augmentation({settings, seeds, sample.sizes().slice(1), spacing}), batch, nullptr);
    return batch;
  }

  /// [3, z, y, x]: each voxel's place in millimetres. Warping it shows where each voxel comes from.
  at::Tensor places() const {
    return at::stack(at::meshgrid(
        {at::arange(12) * spacing[0], at::arange(30) * spacing[1], at::arange(40) * spacing[2]}, "ij"));
  }

  Settings::Augment settings = default_settings().augment;
  std::vector<double> spacing = {3, 1, 1};
};

TEST_F(Augmenting, EachKindIsAppliedAsOftenAsAsked) {
  const at::Tensor sample = at::arange(6 * 7 * 8, at::kFloat).square().cos().view({1, 6, 7, 8});
  const Json strengths = {{"flip", {"x"}}, {"crop", 0.5},     {"rotate", 30},        {"tilt", 30},
                          {"scale", 0.3},  {"shift", 0.2},    {"elastic", 0.1},      {"blur", 1},
                          {"gamma", 2},    {"contrast", 0.5}, {"low_resolution", 4}, {"brightness", 1},
                          {"noise", 0.1}};
  for (const auto& [kind, strength] : strengths.items()) {
    Settings all = default_settings();
    ASSERT_EQ(find_declaration("augment." + kind)->assign(all, strength), std::nullopt);
    settings = all.augment;
    for (const double probability : {0.0, 0.3, 1.0}) {
      settings.probability[kind] = probability;
      const at::Tensor changed = (copies_of(sample, 300) - sample).flatten(1).abs().amax(1) > 1e-4;
      EXPECT_NEAR(changed.to(at::kDouble).mean().item<double>(), probability, probability > 0 ? 0.08 : 0)
          << kind;
    }
  }
}

TEST_F(Augmenting, RotationsAboutAllAxesAreRigidInMillimetres) {
  settings.rotate = settings.tilt = 30;
  const at::Tensor centre =
      copies_of(places(), 50).narrow(2, 5, 2).narrow(3, 15, 2).narrow(4, 20, 2).flatten(2);
  const auto step = [&](int index, double length) {
    return (centre.select(2, index) - centre.select(2, 0)) / length;
  };
  const at::Tensor rotations = at::stack({step(4, 3), step(2, 1), step(1, 1)}, 2);
  EXPECT_LT((rotations.matmul(rotations.mT()) - at::eye(3)).abs().max().item<double>(), 1e-3);
  EXPECT_GT(rotations.abs().amax(0).min().item<double>(), 0.4);
}

TEST_F(Augmenting, ARotationStaysInItsPlane) {
  settings.rotate = 30;
  const std::array planes = {"y-x", "z-x", "z-y"};
  for (std::int64_t across = 0; across < 3; ++across) {
    settings.plane = planes.at(across);
    const at::Tensor moves = (copies_of(places(), 10) - places()).abs().amax({0, 2, 3, 4});
    EXPECT_TRUE((moves > 1e-3).equal(at::arange(3) != across)) << settings.plane;
  }
}

TEST_F(Augmenting, ElasticDeformationIsSmoothAndWithinItsBound) {
  settings.elastic = 0.05;
  const at::Tensor moves = (copies_of(places(), 50) - places()).select(1, 2);
  EXPECT_LE(moves.abs().max().item<double>(), 0.05 * 40);
  EXPECT_GT(moves.abs().max().item<double>(), 0.02 * 40);
  EXPECT_LT(moves.narrow(-1, 2, 36).diff().abs().max().item<double>(), 0.5);
}

TEST_F(Augmenting, BlurIsAsWideInMillimetresAlongEveryAxis) {
  settings.blur = 4;
  spacing = {2, 1, 1};
  const at::Tensor dot = at::zeros({1, 41, 81, 1});
  dot[0][20][40] = 1;
  const at::Tensor spread = copies_of(dot, 20).squeeze();
  const at::Tensor along_y = (spread.sum(1) * (at::arange(81) - 40).square()).sum(1).sqrt();
  const at::Tensor along_z = 2 * (spread.sum(2) * (at::arange(41) - 20).square()).sum(1).sqrt();
  EXPECT_TRUE(along_y.allclose(along_z, 0.01));
  EXPECT_TRUE(along_y.clamp(1.99, 4).equal(along_y));
}

TEST_F(Augmenting, LowResolutionIsLibTorchsNearestDownAndLinearUp) {
  const at::Tensor image = at::rand({1, 2, 12, 18});
  const at::Tensor expected =
      at::upsample_bilinear2d(at::_upsample_nearest_exact2d(image, {6, 6}), {12, 18}, false);
  const at::Tensor found = smoothed(image, at::tensor({0.F, 2.F, 0.F, 3.F}).view({2, 2, 1}));
  // Beyond the last coarse pixel, LibTorch repeats it, and cleanfold blends it with the edge.
  EXPECT_TRUE(found.narrow(3, 0, 17).allclose(expected.narrow(3, 0, 17), 1e-4, 1e-5));
}

TEST_F(Augmenting, GammaKeepsTheOrderTheMeanAndTheDeviationOfEachChannel) {
  settings.gamma = 2;
  const at::Tensor sample = at::stack({at::linspace(-1, 2, 60), at::full({60}, 3.0)}).view({2, 6, 10});
  const at::Tensor curved = copies_of(sample, 20).flatten(2);
  EXPECT_TRUE(curved.mean(2).allclose(sample.flatten(1).mean(1), 1e-4, 1e-5));
  EXPECT_TRUE(curved.std(2).allclose(sample.flatten(1).std(1), 1e-4, 1e-5));
  EXPECT_GT(curved.select(1, 0).diff().min().item<double>(), 0);
}

}  // namespace
}  // namespace cleanfold::test
