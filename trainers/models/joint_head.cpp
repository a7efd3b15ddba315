#include "trainers/models/joint_head.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/problems.hpp"
#include "settings/architectures.hpp"
#include "trainers/models/initializer.hpp"

namespace cleanfold::trainers {
namespace {

constexpr std::int64_t covariates_width = 128;

}  // namespace

std::unique_ptr<JointHead> JointHead::of(const ModelSpec& spec, c10::Device device) {
  if (!spec.settings.data.bags && spec.covariate_inputs == 0) return nullptr;
  auto head = std::make_unique<JointHead>();
  head->classes_ = spec.outputs;
  head->network_outputs_ = static_cast<std::int64_t>(settings::network_outputs(spec.settings, spec.outputs));
  if (spec.settings.data.bags) {
    if (head->network_outputs_ == head->classes_)
      head->add_layer("gates", head->classes_, 2 * settings::attention_width, device);
    head->add_layer("attention", settings::attention_width, 1, device);
  }
  if (spec.covariate_inputs > 0) {
    head->add_layer("hidden", spec.covariate_inputs, covariates_width, device);
    head->add_layer("fc", covariates_width, head->classes_, device);
  }
  return head;
}

void JointHead::add_layer(const std::string& name, std::int64_t in, std::int64_t out, c10::Device device) {
  layers_[name] = {at::zeros({out, in}, device).set_requires_grad(true),
                   at::zeros({out}, device).set_requires_grad(true)};
}

at::Tensor JointHead::layer(const std::string& name, const at::Tensor& x) const {
  const auto& [weight, bias] = layers_.at(name);
  return at::linear(x.to(weight.dtype()), weight, bias);
}

std::vector<NamedTensor> JointHead::parameters() const {
  std::vector<NamedTensor> all;
  for (const auto& [name, tensors] : layers_) {
    all.push_back({fmt::format("{}.{}.weight", module, name), tensors.first});
    all.push_back({fmt::format("{}.{}.bias", module, name), tensors.second});
  }
  return all;
}

void JointHead::initialize(const Seeds& seeds) const {
  const std::vector<NamedTensor> all = parameters();
  for (std::size_t i = 0; i < all.size(); ++i)
    Initializer::layer_default(all[i - i % 2].tensor.sizes()).fill(all[i], seeds);
}

Output JointHead::operator()(const Output& output, const checkpoints::TensorMap& named_inputs) const {
  Output joined{output.logits};
  if (output.logits.dim() != 2 || output.logits.size(1) != network_outputs_) {
    throw InputError(
        fmt::format("it returns {}; with data.bags or data.features, expected [samples, {}], the number of "
                    "outputs that it "
                    "was built for",
                    output.logits.sizes().vec(), network_outputs_));
  }
  if (layers_.contains("attention")) {
    const at::Tensor logits = output.logits.slice(1, 0, classes_);
    const std::vector<at::Tensor> gates =
        (layers_.contains("gates") ? layer("gates", logits) : output.logits.slice(1, classes_)).chunk(2, 1);
    const at::Tensor scores = layer("attention", gates[0].tanh() * gates[1].sigmoid()).t();
    const at::Tensor weights = at::where(named_inputs.at(bags_input), scores, -1e30).softmax(1);
    joined.logits = weights.matmul(logits);
    joined.attention = weights.detach().sum(0);
  }
  if (layers_.contains("hidden"))
    joined.logits = joined.logits + layer("fc", layer("hidden", named_inputs.at(covariates_input)).relu());
  joined.returned = joined.logits;
  return joined;
}

}  // namespace cleanfold::trainers
