#include <ATen/ATen.h>

#include "base/problems.hpp"
#include "base/process.hpp"
#include "checkpoints/hub/hub.hpp"
#include "settings/architectures.hpp"
#include "tests/support/fixtures.hpp"
#include "trainers/loop/flat.hpp"
#include "trainers/models/pretrained.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold::test {
namespace {

std::unique_ptr<Model> resnet18(int outputs, const Seeds& seeds = {}) {
  ModelSpec spec{default_settings(), {3, 224, 224}, outputs};
  spec.settings.model.arch = "resnet18";
  auto model = build_model(spec, c10::kCPU);
  model->initialize(seeds);
  return model;
}

TEST(ResNet18, PretrainedFeaturesMatchPyTorch) {
  fs::path weights;
  const std::string refusal =
      test::error_from([&] { weights = fetch_weights("hf://timm/resnet18.a1_in1k"); });
  CLEANFOLD_NEEDS(!weights.empty(), "needs the Hugging Face hub or its cache: " + refusal);
  const test::Scratch folder;
  const Captured python = run_command(
      {{TEST_PYTHON, test::source_dir() / "tests/reference/trainers.py", folder.path(), weights}});
  ASSERT_TRUE(python.exit.ok()) << python.errors;
  const TensorMap expected = read_safetensors(folder / "features.safetensors").tensors;

  // With the identity as its head, the network returns its features.
  const auto model = resnet18(512);
  load_pretrained(*model, {read_safetensors(weights)}, "the hub");
  model->state().at("fc.weight").detach().copy_(at::eye(512));
  model->state().at("fc.bias").detach().zero_();
  model->set_training(false);
  const auto error =
      (model->run(expected.at("images"), {}).toTensor() - expected.at("features")).abs().max().item<double>();
  fmt::print("largest difference: {:.2g}\n", error);
  EXPECT_LT(error, 1e-4);
  EXPECT_GT(expected.at("features").max().item<double>(), 0.5);
}

TEST(ResNet18, StartsFromTorchvisionsDistributions) {
  const TensorMap state = resnet18(10)->state();
  EXPECT_NEAR(state.at("layer3.0.conv1.weight").std().item<double>(), std::sqrt(2.0 / (256 * 9)), 2e-4);
  EXPECT_NEAR(state.at("fc.weight").abs().max().item<double>(), 1 / std::sqrt(512), 2e-4);
  EXPECT_FALSE(state.at("layer1.0.conv1.weight").equal(state.at("layer1.0.conv2.weight")));
  EXPECT_FALSE(state.at("fc.weight").equal(resnet18(10, {0, 0, 1})->state().at("fc.weight")));
}

TEST(ResNet18, PoolsVolumesAlikeInDeterministicMode) {
  ModelSpec spec{default_settings(), {1, 13, 20, 17}, 2};
  spec.settings.cpu.kernels = "libtorch";
  spec.settings.model.arch = "resnet18";
  const auto model = build_model(spec, c10::kCPU);
  model->initialize({});
  model->set_training(false);
  const at::Tensor volumes = at::rand({2, 1, 13, 20, 17});
  const at::Tensor plain = model->run(volumes, {}).toTensor();
  at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/false);
  const at::Tensor deterministic = model->run(volumes, {}).toTensor();
  at::globalContext().setDeterministicAlgorithms(false, /*warn_only=*/false);
  EXPECT_TRUE(deterministic.allclose(plain, 1e-5, 1e-6));
}

TEST(UNet, GetsTheSameGradientsFromOneSampleAsFromTwoCopies) {
  for (const char* encoder : {"plain", "resnet18"}) {
    ModelSpec spec{default_settings(), {2, 70, 67}, 3};
    spec.settings.data.task = &task_named("segmentation");
    spec.settings.model.arch = "unet";
    spec.settings.model.encoder = encoder;
    const auto model = build_model(spec, c10::kCPU);
    model->initialize({});
    const FlatParameters flat(*model);
    const at::Tensor image = at::arange(2 * 70 * 67, at::kFloat).square().sin().view({1, 2, 70, 67});
    const auto gradients = [&](std::int64_t copies) {
      flat.gradients().zero_();
      model->run(image.repeat({copies, 1, 1, 1}), {}).toTensor().square().mean().backward();
      return flat.gradients().clone();
    };
    const at::Tensor expected = gradients(2);
    EXPECT_LT(((gradients(1) - expected).norm() / expected.norm()).item<double>(), 0.02) << encoder;
  }
}

TEST(Tables, EveryTaskTrainsEveryBuiltInNetworkThatServesIt) {
  for (const Task* task : all_tasks()) {
    for (const Architecture& architecture : built_in_architectures()) {
      SCOPED_TRACE(task->name + ", " + architecture.name);
      ModelSpec spec{default_settings(), {1, 8, 8}, 3};
      spec.settings.data.task = task;
      spec.settings.data.edges = "edges.csv";
      spec.settings.model.arch = architecture.name;
      if (architecture.gives_masks != task->has_masks) {
        EXPECT_THROW(build_model(spec, c10::kCPU), InputError);
        continue;
      }
      if (architecture.is_resnet() && task != &default_task()) continue;  // they are slow to build
      const auto model = build_model(spec, c10::kCPU);
      model->initialize({});
      const auto objective = make_objective(spec.settings, {{1, 1, 1}, {0, 0, 0}, {1, 1, 1}}, c10::kCPU);
      Microbatch microbatch{.inputs = at::rand({4, 1, 8, 8})};
      microbatch.targets = objective_of(*task).example_targets(microbatch.inputs, spec.outputs);
      EXPECT_GT(training_pass(*model, *objective, microbatch, {}).loss.item<double>(), 0);
      EXPECT_GT(model->state().at("fc.bias").grad().norm().item<double>(), 0);
    }
  }
}

TEST(Tables, AnUnknownNetworkIsRefused) {
  ModelSpec spec{default_settings(), {1, 8, 8}, 3};
  spec.settings.model.arch = "resnet101";
  EXPECT_THROW(build_model(spec, c10::kCPU), InputError);
}

TEST(FlatParameters, KeepValuesAndStridesAndMeasureMillionsOfGradientsExactly) {
  const auto model = resnet18(10);
  const at::Tensor weight = model->state().at("layer1.0.conv1.weight");
  const at::Tensor before = weight.detach().clone();
  const FlatParameters flat(*model);
  EXPECT_TRUE(weight.equal(before));
  EXPECT_TRUE(weight.is_contiguous(at::MemoryFormat::ChannelsLast));
  EXPECT_EQ(weight.grad().strides(), weight.strides());

  model->run(at::rand({2, 3, 64, 64}), {}).toTensor().square().sum().backward();
  const auto exact = flat.gradients().to(at::kDouble).norm().item<double>();
  EXPECT_GT(exact, 0);
  EXPECT_NEAR(flat.gradient_norm().item<double>() / exact, 1, 1e-5);
}

}  // namespace
}  // namespace cleanfold::test
