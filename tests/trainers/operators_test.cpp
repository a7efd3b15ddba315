// cleanfold's kernels against LibTorch in fp64, on seeded random shapes.

#include "trainers/operators/operators.hpp"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "base/random.hpp"
#include "tests/support/fixtures.hpp"
#include "trainers/operators/binding.hpp"
#include "trainers/operators/cross_entropy.hpp"
#include "trainers/operators/norm_backward.hpp"

namespace cleanfold::test {
namespace {

using Tensors = std::vector<at::Tensor>;
using Operator = std::function<at::Tensor(const kernels::Engine&, const Tensors&)>;

class Operators : public testing::Test {
 protected:
  void SetUp() override {
    CLEANFOLD_NEEDS(!kernels::available().empty(), "needs a processor with AVX2");
    at::manual_seed(1);
    at::set_num_threads(1);
    for (const kernels::Kernels* set : kernels::available()) {
      engines_.push_back({set});
      engines_.push_back({set, 3, [](kernels::Index count, const kernels::Engine::Work& work) {
                            for (const int share : {2, 0, 1})
                              work(count * share / 3, count * (share + 1) / 3);
                          }});
    }
  }

  std::int64_t one_of(std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random_.below(choices.size())];
  }

  std::vector<std::int64_t> shape_of(std::int64_t channels, std::int64_t axes, std::int64_t shortest = 1) {
    std::vector<std::int64_t> shape = {one_of({1, 2, 5, axes < 2 ? 33 : 3}), channels};
    while (std::ssize(shape) < axes + 2)
      shape.push_back(std::max(shortest, one_of({1, 2, 3, 6, axes == 3 ? 7 : 17})));
    return shape;
  }

  // The output, then the gradient of each operand.
  static Tensors run(const Operator& compute, const kernels::Engine& engine, const Tensors& operands,
                     at::ScalarType type) {
    Tensors leaves;
    for (const at::Tensor& operand : operands)
      leaves.push_back(dense(operand.to(type, false, /*copy=*/true)).set_requires_grad(true));
    const at::Tensor output = compute(engine, leaves);
    output.backward(
        at::arange(output.numel(), at::kDouble).add(1).square().cos().to(type).view(output.sizes()));
    Tensors results = {output.detach()};
    for (const at::Tensor& leaf : leaves) results.push_back(leaf.grad());
    return results;
  }

  void expect_agreement(const Operator& compute, const Tensors& operands, double tolerance = 2e-5) {
    const Tensors expected = run(compute, {}, operands, at::kDouble);
    for (const kernels::Engine& engine : engines_) {
      const Tensors found = run(compute, engine, operands, at::kFloat);
      for (std::size_t i = 0; i < expected.size(); ++i) {
        ASSERT_EQ(found[i].sizes(), expected[i].sizes());
        ASSERT_LE((found[i] - expected[i]).abs().max().item<double>(),
                  tolerance * std::max(1.0, expected[i].abs().max().item<double>()))
            << "result " << i << " of " << engine.kernels->name() << " on " << engine.threads
            << " threads, for " << operands.front().sizes() << " and " << operands.back().sizes();
      }
    }
  }

  Random random_{7};
  std::vector<kernels::Engine> engines_;
};

// Multiples of 1/8, whose sums are exact, so that no ReLU or maximum is decided by rounding.
at::Tensor coarse(c10::IntArrayRef shape) {
  return at::randint(-8, 9, shape, at::kFloat) / 8;
}

TEST_F(Operators, ConvolveAndMultiplyAsLibTorchDoes) {
  for (int trial = 0; trial < 150; ++trial) {
    const std::int64_t axes = one_of({0, 2, 2, 3});
    const std::int64_t kernel = one_of({1, 3, 3, 7});
    const bool wide = kernel < 7 && axes < 3;  // enough channels for several panels and blocks
    const std::int64_t in = one_of({1, 3, 16, 21, wide ? 150 : 2, axes == 0 ? 4500 : 8});
    const std::int64_t out = one_of({1, 5, 16, 40, 64, wide ? 230 : 9});
    std::vector<std::int64_t> filters = {out, in};
    filters.resize(2 + axes, kernel);
    std::vector<std::int64_t> stride = {one_of({1, 2})};
    if (axes > 0 && trial % 3 == 0) {  // as for thick slices
      stride.resize(axes, 2);
      stride[trial % axes] = filters[2 + trial / 3 % axes] = 1;
    }
    const Activation activation = trial % 2 == 0 ? Activation::relu : Activation::none;
    expect_agreement(
        [&](const kernels::Engine& engine, const Tensors& t) {
          return ConvolutionOrLinear{t[2], t[1], stride, activation}(engine, t[0]);
        },
        {coarse(shape_of(in, axes)), coarse({out}), coarse(filters)});
  }
}

TEST_F(Operators, ConvolveWithWinogradAsLibTorchDoes) {
  for (int trial = 0; trial < 24; ++trial) {
    const std::int64_t axes = one_of({2, 3});
    const std::int64_t in = one_of({16, 21, axes == 2 ? 150 : 32});
    std::vector<std::int64_t> filters = {one_of({32, 37, axes == 2 ? 90 : 40}), in};
    filters.resize(2 + axes, 3);
    std::vector<std::int64_t> shape = shape_of(in, axes, one_of({7, 8, 9, 10}));
    if (axes == 3) shape[2] = one_of({1, 2, 5, shape[0] == 1 ? 150 : 9});
    std::vector<std::int64_t> padding(axes, 1);
    if (axes == 3 && trial % 2 == 0) std::tie(filters[2], padding[0]) = std::pair(1, 0);
    const kernels::Geometry geometry{shape[0],
                                     {shape.begin() + 2, shape.end()},
                                     {filters.begin() + 2, filters.end()},
                                     std::vector<std::int64_t>(axes, 1),
                                     padding};
    ASSERT_TRUE(kernels::Winograd::suits(geometry, in, filters[0]));
    expect_agreement([](const kernels::Engine& engine,
                        const Tensors& t) { return ConvolutionOrLinear{t[1]}(engine, t[0]); },
                     {at::randn(shape), at::randn(filters)});
  }
}

TEST_F(Operators, NormalizeEachSampleAsLibTorchDoes) {
  install_norm_backward_fix();
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t channels = one_of({1, 7, 16, 40});
    const Activation activation = trial % 2 == 0 ? Activation::relu : Activation::none;
    expect_agreement([&](const kernels::Engine& engine,
                         const Tensors& t) { return InstanceNorm{t[1], t[2], activation}(engine, t[0]); },
                     {at::randn(shape_of(channels, one_of({2, 3}), 2)) * 3 + 1, at::randn({channels}),
                      at::randn({channels})});
  }
}

TEST_F(Operators, NormalizeAsLibTorchDoes) {
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t channels = one_of({1, 7, 16, 40});
    const std::vector<std::int64_t> shape = shape_of(channels, one_of({2, 3}), 2);
    const bool learning = trial % 3 > 0;
    const bool with_residual = trial % 4 > 1;
    const Activation activation = trial % 2 == 0 ? Activation::relu : Activation::none;
    Tensors operands = {at::randn(shape) * 3 + 1, at::randn({channels}), at::randn({channels})};
    if (with_residual) operands.push_back(at::randn(shape));
    std::vector<BatchNorm> layers;
    expect_agreement(
        [&](const kernels::Engine& engine, const Tensors& t) {
          const at::Tensor ramp = at::linspace(0.5, 2, channels, t[0].options());
          layers.push_back({t[1], t[2], -ramp, ramp, at::zeros({}, at::kLong), activation});
          return layers.back()(engine, t[0], with_residual ? t[3] : at::Tensor(), learning);
        },
        operands);
    for (const BatchNorm& layer : layers) {
      EXPECT_TRUE(layer.mean.to(at::kDouble).allclose(layers.front().mean, 1e-5, 1e-6));
      EXPECT_TRUE(layer.variance.to(at::kDouble).allclose(layers.front().variance, 1e-5));
      EXPECT_EQ(layer.batches.item<int>(), learning ? 1 : 0);
    }
  }
}

TEST_F(Operators, KeepTheVarianceOfValuesFarFromZero) {
  const at::Tensor x = dense(at::randn({8, 3, 100, 100}) + 3000);
  for (const kernels::Engine& engine : engines_) {
    const BatchNorm layer{at::ones({3}), at::zeros({3}), at::zeros({3}), at::zeros({3}),
                          at::zeros({}, at::kLong)};
    layer(engine, x, {}, true);
    EXPECT_TRUE((layer.variance.to(at::kDouble) * 10).allclose(x.to(at::kDouble).var({0, 2, 3}), 1e-4));
  }
}

TEST_F(Operators, PoolAsLibTorchDoesWithTies) {
  for (int trial = 0; trial < 60; ++trial) {
    const std::int64_t padding = trial % 2;
    const Tensors x = {coarse(shape_of(one_of({1, 16, 27}), one_of({2, 3}), 2 - padding)).relu()};
    expect_agreement([&](const kernels::Engine& engine,
                         const Tensors& t) { return MaxPool{2 + padding, padding}(engine, t[0]); },
                     x);
    expect_agreement(
        [](const kernels::Engine& engine, const Tensors& t) { return global_average(engine, t[0]); }, x);
  }
}

TEST_F(Operators, GiveLibTorchsCrossEntropyAndHits) {
  for (int trial = 0; trial < 30; ++trial) {
    const std::int64_t classes = one_of({2, 3, 20});
    const at::Tensor logits = coarse(shape_of(classes, 0)) * one_of({1, 200});
    const at::Tensor labels = at::randint(classes, {logits.size(0)}, at::kLong);
    const at::Tensor coefficients = -at::rand({classes}).diag() - trial % 2 * 0.01;
    expect_agreement(
        [&](const kernels::Engine& engine, const Tensors& t) {
          return cross_entropy(engine, t[0], labels, coefficients.to(t[0].dtype()), 2.5);
        },
        {logits});
    EXPECT_TRUE(count_hits(engines_.front(), logits, labels).equal(count_hits({}, logits, labels)));
  }
  const auto loss_of = [&](float second, std::int64_t label) {
    const at::Tensor logits = at::tensor({1.0F, second}).view({1, 2});
    return cross_entropy(engines_.front(), logits, at::tensor({label}), -at::eye(2), 1).item<double>();
  };
  EXPECT_EQ(loss_of(-INFINITY, 0), 0);
  EXPECT_EQ(loss_of(-INFINITY, 1), INFINITY);
  EXPECT_TRUE(std::isnan(loss_of(INFINITY, 0)));
  EXPECT_TRUE(std::isnan(loss_of(NAN, 0)));
}

TEST_F(Operators, LetNoNanDisappear) {
  const at::Tensor x = dense(coarse({2, 5, 6, 6}));
  x[1][2][3][3].fill_(NAN);
  const at::Tensor filters = dense(coarse({4, 5, 3, 3}));
  const auto results = [&](const kernels::Engine& engine) {
    const BatchNorm norm{
        at::ones({5}),   at::ones({5}), at::zeros({5}), at::ones({5}), at::zeros({}, at::kLong),
        Activation::relu};
    return Tensors{ConvolutionOrLinear{filters, {}, {1, 1}, Activation::relu}(engine, x),
                   norm(engine, x, x, false), norm(engine, x, {}, true), MaxPool{3, 1}(engine, x),
                   global_average(engine, x)};
  };
  const Tensors expected = results({});
  for (const kernels::Engine& engine : engines_) {
    const Tensors found = results(engine);
    for (std::size_t i = 0; i < found.size(); ++i)
      EXPECT_TRUE(found[i].isnan().equal(expected[i].isnan())) << i;
  }
}

TEST_F(Operators, LetWinogradSpreadANanOverItsTilesAlone) {
  const at::Tensor x = dense(coarse({2, 32, 12, 12}));
  x[1][2][5][4].fill_(NAN);
  const at::Tensor filters = dense(coarse({32, 32, 3, 3}));
  const at::Tensor expected = ConvolutionOrLinear{filters}({}, x).isnan();
  for (const kernels::Engine& engine : engines_) {
    const at::Tensor found = ConvolutionOrLinear{filters}(engine, x).isnan();
    EXPECT_TRUE((found | ~expected).all().item<bool>());
    found[1].slice(1, 4, 8).slice(2, 0, 8).fill_(false);
    EXPECT_FALSE(found.any().item<bool>());
  }
}

TEST_F(Operators, GiveASampleTheSameBytesInAnyBatch) {
  const at::Tensor filters = dense(at::randn({70, 130, 3, 3}));
  for (std::size_t i = 0; i < 2 * engines_.size(); ++i) {
    const kernels::Engine& engine = engines_[i / 2];
    const at::Tensor x = dense(at::randn({9, 130, 15, i % 2 == 0 ? 4 : 14}));  // the wider is Winograd's
    ConvolutionOrLinear layer{filters};
    const at::Tensor all = layer(engine, x);
    for (std::int64_t count = 1; count < 9; ++count)  // more shapes than a layer keeps plans for
      EXPECT_TRUE(layer(engine, x.slice(0, count)).equal(all.slice(0, count)));
    EXPECT_TRUE(layer(engine, x).equal(all));
  }
}

}  // namespace
}  // namespace cleanfold::test
