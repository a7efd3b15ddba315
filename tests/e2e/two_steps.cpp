// Trains a .pt2 file for two steps of SGD, and writes all that test_exported_networks.py compares with
// Python. usage: two-steps NETWORK.pt2 BATCHES.safetensors RESULT.safetensors KERNELS

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include "settings/schema.hpp"
#include "trainers/device/backend.hpp"
#include "trainers/models/model.hpp"

namespace cleanfold::trainers {
namespace {

constexpr double rate = 1e-3;

void train_two_steps(const std::vector<std::string>& arguments) {
  ModelSpec spec{.settings = settings::default_settings(), .file = arguments.at(0)};
  spec.settings.model.file = spec.file;
  spec.settings.cpu.kernels = arguments.at(3);
  spec.settings.run.threads = 1;
  const auto model = build_model(spec, open_backend(spec.settings, "cpu", 0));
  model->initialize({});
  const checkpoints::TensorMap batches = checkpoints::read_safetensors(arguments.at(1)).tensors;
  checkpoints::TensorFile result;
  const auto note = [&](const std::string& name, const at::Tensor& tensor) {
    if (tensor.defined()) result.tensors[name] = tensor.detach().clone();
  };
  for (const auto& [name, tensor] : model->state()) note("initial " + name, tensor);
  for (const std::string step : {"0", "1"}) {
    at::manual_seed(std::stoi(step));
    const at::Tensor logits = first_tensor(model->run(batches.at("x" + step).clone(), {}));
    const at::Tensor loss = at::cross_entropy_loss(logits, batches.at("y" + step));
    loss.backward();
    note(step + " loss", loss);
    const at::NoGradGuard no_grad;
    for (const auto& [name, tensor] : model->buffers()) note(fmt::format("{} buffer {}", step, name), tensor);
    for (const auto& [name, tensor] : model->parameters()) {
      note(fmt::format("{} gradient {}", step, name), tensor.grad());
      if (tensor.grad().defined()) tensor.sub_(tensor.grad(), rate);
      tensor.mutable_grad().reset();
    }
  }
  model->set_training(false);
  note("evaluation", first_tensor(model->run(batches.at("x0").slice(0, 0, 1).clone(), {})));
  checkpoints::EncodedTensors(result).write(arguments.at(2));
}

}  // namespace
}  // namespace cleanfold::trainers

int main(int argc, char** argv) {
  try {
    cleanfold::trainers::train_two_steps({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
