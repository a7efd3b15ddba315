// The source of the CUDA kernels, run on the host (cuda_on_host/), against autograd in fp64.

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <gtest/gtest.h>

#include "trainers/kernels/cuda/normalization.cu"  // NOLINT(bugprone-suspicious-include)

namespace cleanfold::trainers::kernels::cuda {
namespace {

struct BadStep {
  at::ScalarType type;
  std::int64_t groups, rows, channels;
  bool relu = true, residual = false;
  double mean = 0.5;
};

// Each tensor lies between NaNs, which a stray read spreads and a stray write disturbs.
class Memory {
 public:
  at::Tensor blank(c10::IntArrayRef shape, at::ScalarType type = at::kFloat) {
    blocks_.push_back(at::full({c10::multiply_integers(shape) + 2 * margin}, NAN, type));
    return blocks_.back().slice(0, margin, -margin).view(shape);
  }
  at::Tensor random(c10::IntArrayRef shape, at::ScalarType type = at::kFloat, double mean = 0) {
    return blank(shape, type).copy_(at::randn(shape, generator_) + mean);
  }
  bool has_clean_margins() const {
    return std::ranges::all_of(blocks_, [](const at::Tensor& block) {
      return at::cat({block.slice(0, 0, margin), block.slice(0, -margin)}).isnan().all().item<bool>();
    });
  }

 private:
  static constexpr std::int64_t margin = 1 << 16;
  std::vector<at::Tensor> blocks_;
  at::Generator generator_ = at::detail::createCPUGenerator(1);
};

struct Layer {
  explicit Layer(const BadStep& c)
      : plan(c.type == at::kFloat  ? Element::fp32
             : c.type == at::kHalf ? Element::fp16
                                   : Element::bf16,
             static_cast<int>(c.groups), c.rows, static_cast<int>(c.channels)),
        x(memory.random({c.groups, c.rows, c.channels}, c.type, c.mean)),
        residual(memory.random(x.sizes(), c.type)),
        dy(memory.random(x.sizes(), c.type)),
        weight(memory.random(c.channels)),
        bias(memory.random(c.channels)),
        running(memory.random({2, c.channels})),
        sums(memory.random({2, c.channels})),
        statistics(memory.blank({c.groups, 2, c.channels})) {}

  NormOperands operands(bool relu) {
    return {x.data_ptr(),
            floats(weight),
            floats(bias),
            floats(statistics),
            floats(memory.blank({plan.groups, plan.chunks + 1, 2, plan.channels})),
            relu};
  }

  at::Tensor forward(bool relu, bool adds) {
    at::Tensor y = memory.blank(x.sizes(), x.scalar_type());
    launch(plan, operands(relu),
           NormForward{adds ? residual.data_ptr() : nullptr, y.data_ptr(), 1e-5F,
                       plan.groups == 1 ? floats(running[0]) : nullptr, floats(running[1]), &batches, 0.1F},
           nullptr);
    return y;
  }

  // The gradients of x and of the residual. `y` is undefined unless there is both a residual and a ReLU.
  std::pair<at::Tensor, at::Tensor> backward(bool relu, const at::Tensor& y) {
    at::Tensor dx = memory.blank(x.sizes(), x.scalar_type());
    at::Tensor before_relu = memory.blank(x.sizes(), x.scalar_type());
    launch(plan, operands(relu),
           NormBackward{dy.data_ptr(), y.defined() ? y.data_ptr() : nullptr,
                        y.defined() ? before_relu.data_ptr() : nullptr, dx.data_ptr(), floats(sums[0]),
                        floats(sums[1])},
           nullptr);
    return {dx, before_relu};
  }

  static float* floats(const at::Tensor& tensor) { return tensor.data_ptr<float>(); }

  Memory memory;
  NormPlan plan;
  at::Tensor x, residual, dy, weight, bias, running, sums, statistics;
  std::int64_t batches = 0;
};

// One lane and eight; a tile that is not full; one row, one chunk, and more chunks than the adder has slices.
constexpr std::array cases = {BadStep{at::kFloat, 1, 2, 4},
                              BadStep{at::kFloat, 1, 8500, 32, true, true},
                              BadStep{at::kFloat, 3, 1500, 4, true, false, 1000},
                              BadStep{at::kFloat, 2, 1, 12, false},
                              BadStep{at::kHalf, 1, 301, 72, true, true},
                              BadStep{at::kHalf, 5, 257, 24},
                              BadStep{at::kBFloat16, 1, 129, 136, false, true},
                              BadStep{at::kBFloat16, 2, 1025, 8},
                              BadStep{at::kBFloat16, 1, 700, 64, true, true}};

TEST(CudaNormalization, GivesTheValuesAndGradientsOfAutograd) {
  for (const BadStep& c : cases) {
    SCOPED_TRACE(testing::Message() << c.type << ' ' << c.groups << 'x' << c.rows << 'x' << c.channels);
    Layer layer(c);
    const at::Tensor running = layer.running.clone();
    const at::Tensor sums = layer.sums.clone();
    const at::Tensor y = layer.forward(c.relu, c.residual);
    const auto [dx, before_relu] = layer.backward(c.relu, c.relu && c.residual ? y : at::Tensor());
    EXPECT_TRUE(layer.memory.has_clean_margins());

    const auto leaf = [](const at::Tensor& tensor) { return tensor.to(at::kDouble).requires_grad_(); };
    const at::Tensor x = leaf(layer.x);
    const at::Tensor weight = leaf(layer.weight);
    const at::Tensor bias = leaf(layer.bias);
    const auto [variance, mean] = at::var_mean(x, 1, /*unbiased=*/false, /*keepdim=*/true);
    const at::Tensor wanted =
        (x - mean) * (variance + 1e-5).rsqrt() * weight + bias + layer.residual * c.residual;
    const at::Tensor slopes = c.relu ? layer.dy * (y > 0) : layer.dy;
    wanted.backward(slopes.to(at::kDouble));

    const auto is_near = [](const at::Tensor& found, const at::Tensor& expected, double share) {
      return (found - expected).abs().max().item<double>() <=
             share * (1 + expected.abs().max().item<double>());
    };
    const double rounding = c.type == at::kFloat ? 1e-4 : c.type == at::kHalf ? 1e-3 : 8e-3;
    EXPECT_TRUE(is_near(y, c.relu ? wanted.relu() : wanted, rounding));
    EXPECT_TRUE(is_near(dx, x.grad(), rounding));
    EXPECT_TRUE(is_near(layer.sums - sums, at::stack({weight.grad(), bias.grad()}), 1e-4));
    EXPECT_TRUE(!(c.relu && c.residual) || before_relu.equal(slopes));
    EXPECT_EQ(layer.batches, c.groups == 1 ? 1 : 0);
    const at::Tensor averages = at::cat({mean[0], variance[0] * c.rows / (c.rows - 1)});
    EXPECT_TRUE(is_near(layer.running, c.groups == 1 ? 0.9 * running + 0.1 * averages : running, 1e-6));
  }
}

// A replay watches the operators one by one, and has to see the same step.
TEST(CudaNormalization, GivesTheSameBytesFusedAndStepByStep) {
  for (const at::ScalarType type : {at::kFloat, at::kHalf, at::kBFloat16}) {
    for (const bool adds : {false, true}) {
      Layer layer({type, 1, 300, 16});
      const at::Tensor fused = layer.forward(true, adds);
      const at::Tensor dx = layer.backward(true, adds ? fused : at::Tensor()).first;
      EXPECT_TRUE(fused.equal((layer.forward(false, false) + layer.residual * adds).relu()));
      layer.dy.mul_(fused > 0);
      EXPECT_TRUE(dx.equal(layer.backward(false, {}).first));
    }
  }
}

TEST(CudaNormalization, SpreadsANanOverItsChannelAndNoFurther) {
  Layer layer({at::kBFloat16, 2, 300, 16});
  layer.x[1][200][5].fill_(NAN);
  const at::Tensor spoiled = layer.forward(true, false).isnan();
  EXPECT_TRUE(spoiled[1].select(1, 5).all().item<bool>());
  EXPECT_EQ(spoiled.sum().item<int>(), 300);
}

TEST(CudaNormalization, PlansGridsThatAGpuTakesAtAnySize) {
  for (const std::int64_t rows : {std::int64_t{1}, std::int64_t{1} << 21, std::int64_t{1} << 33}) {
    for (const int groups : {1, 7, 65535}) {
      const NormPlan plan(Element::bf16, groups, rows, 2048);
      EXPECT_LE(plan.chunks, 1024);
      EXPECT_GE(plan.chunks * plan.chunk_rows, rows);
      EXPECT_LT((plan.chunks - 1) * plan.chunk_rows, rows);
    }
  }
}

}  // namespace
}  // namespace cleanfold::trainers::kernels::cuda
