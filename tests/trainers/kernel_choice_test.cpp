// Whole networks and optimizers under both values of cpu.kernels.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include "tests/support/fixtures.hpp"
#include "trainers/kernels/kernels.hpp"
#include "trainers/loop/optimizer.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold::test {
namespace {

struct Trained {
  explicit Trained(const ModelSpec& spec)
      : model(build_model(spec, c10::kCPU)),
        objective(make_objective(spec.settings, {{1, 2, 1}}, c10::kCPU)),
        flat(*model),
        optimizer(flat, spec.settings.train) {
    model->initialize({});
    at::manual_seed(3);
    std::vector<std::int64_t> shape = spec.input_shape;
    shape.insert(shape.begin(), 6);
    microbatch.inputs = at::randn(shape);
    microbatch.targets = spec.settings.data.task->has_masks
                             ? (microbatch.inputs.select(1, 0) > 0).to(at::kLong)
                             : at::arange(6) % 3;
  }

  // Of two parts, the second on top of the first.
  at::Tensor gradients(const PassOptions& options = {}) {
    flat.gradients().zero_();
    for (int microbatches = 0; microbatches < 2; ++microbatches)
      training_pass(*model, *objective, microbatch, options);
    return flat.gradients().clone();
  }

  std::unique_ptr<Model> model;
  std::unique_ptr<Objective> objective;
  FlatParameters flat;
  Optimizer optimizer;
  Microbatch microbatch;
};

ModelSpec spec_of(const std::string& arch, const std::string& kernels, bool volumes = false) {
  ModelSpec spec{default_settings(), {2, 35, 40}, 3};
  if (volumes) spec.input_shape = {2, 9, 10, 8};
  spec.settings.cpu.kernels = kernels;
  spec.settings.model.arch = arch;
  spec.settings.model.encoder = volumes ? "plain" : "resnet18";
  spec.settings.model.channels = {5, 12};
  spec.settings.data.task = &task_named(arch == "unet" ? "segmentation" : "classification");
  return spec;
}

double distance(const at::Tensor& found, const at::Tensor& expected) {
  return ((found - expected).norm() / expected.norm()).item<double>();
}

class KernelChoice : public testing::Test {
 protected:
  void SetUp() override { CLEANFOLD_NEEDS(!kernels::available().empty(), "needs a processor with AVX2"); }

  static constexpr std::array networks = {std::pair("mlp", false),  std::pair("cnn", false),
                                          std::pair("cnn", true),   std::pair("resnet18", false),
                                          std::pair("unet", false), std::pair("unet", true)};
};

TEST_F(KernelChoice, ChangesGradientsByRoundingAlone) {
  at::set_num_threads(2);
  for (const auto& [arch, volumes] : networks) {
    const at::Tensor own = Trained(spec_of(arch, "auto", volumes)).gradients();
    const at::Tensor theirs = Trained(spec_of(arch, "libtorch", volumes)).gradients();
    EXPECT_LT(distance(own, theirs), 0.02) << arch;  // in a deep network some ReLUs fall the other way
    EXPECT_FALSE(own.equal(theirs)) << arch;
  }
}

TEST_F(KernelChoice, AWatchChangesNoByteAndSeesTheSameOperators) {
  at::set_num_threads(1);
  for (const auto& [arch, volumes] : networks) {
    std::map<std::string, std::vector<std::string>> seen;
    const auto watched = [&](const char* kernels) {
      return Trained(spec_of(arch, kernels, volumes))
          .gradients({.on_operation = [&](const Operation& operation) {
            seen[kernels].push_back(operation.op + " in " + operation.where);
          }});
    };
    EXPECT_TRUE(watched("auto").equal(Trained(spec_of(arch, "auto", volumes)).gradients())) << arch;
    watched("libtorch");
    EXPECT_EQ(seen["auto"], seen["libtorch"]) << arch;
    EXPECT_GT(seen["auto"].size(), 10);
  }
}

TEST_F(KernelChoice, AdamFollowsLibTorchs) {
  at::set_num_threads(2);
  for (const char* name : {"adam", "adamw"}) {
    std::vector<at::Tensor> changes;
    for (const char* kernels : {"auto", "libtorch"}) {
      ModelSpec spec = spec_of("cnn", kernels);
      spec.settings.train.optimizer = name;
      spec.settings.train.weight_decay = 0.3;
      spec.settings.train.betas = {0.8, 0.95};
      spec.settings.train.eps = 0.01;
      spec.settings.train.backbone_lr = 0.005;
      Trained trained(spec);
      const at::Tensor before = trained.flat.values().clone();
      for (int step = 0; step < 20; ++step) {
        trained.flat.gradients().normal_();
        trained.optimizer.step(1 + step % 3);
      }
      changes.push_back(trained.flat.values() - before);
    }
    EXPECT_LT(distance(changes[0], changes[1]), 1e-4) << name;
  }
}

TEST_F(KernelChoice, AdamLeavesNoDenormalMomentsAndTheProcessorsModeAsItWas) {
  for (const kernels::Kernels* set : kernels::available()) {
    const float gradient = 0;
    float value = 1;
    float mean = 1.2e-38F;
    float square = 1.2e-38F;
    set->adam(1, {1, 0, 0.5, 0.5, 0.5, 1, 1, 1}, &gradient, &value, &mean, &square);
    EXPECT_EQ(square, 0);
    EXPECT_NE(std::fpclassify(mean), FP_SUBNORMAL);
    const volatile float smallest = 1.2e-38F;
    EXPECT_EQ(std::fpclassify(smallest / 2), FP_SUBNORMAL);
  }
}

}  // namespace
}  // namespace cleanfold::test
