#include "trainers/models/network.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <cmath>

#include "base/problems.hpp"
#include "trainers/operators/binding.hpp"

namespace cleanfold::trainers {

Network::Network(const ModelSpec& spec)
    : dimensions_(spec.input_shape.size() - 1), dropout_(spec.settings.model.dropout) {}

void Network::initialize_network(const Seeds& seeds) {
  for (const auto& [target, initializer] : initializers_) initializer.fill(target, seeds);
}

Model::Body Network::all_but_last_layer() const {
  Body body{state().at("fc.weight").size(1), state()};
  std::erase_if(body.state, [](const auto& entry) {
    return lies_in_module(entry.first, "fc") || lies_in_module(entry.first, JointHead::module);
  });
  return body;
}

void Network::require_images(const ModelSpec& spec) const {
  if (dimensions_ == 2 || dimensions_ == 3) return;
  throw InputError(fmt::format(
      R"(model.arch: "{}" needs images, and the samples are rows of features; use "mlp", or name the column )"
      "of image files in data.input",
      spec.settings.model.arch));
}

at::Tensor Network::add_parameter(const std::string& name, const at::Tensor& tensor,
                                  Initializer initializer) {
  tensor.set_requires_grad(true);
  initializers_.emplace_back(parameters_.emplace_back(name, tensor), initializer);
  return tensor;
}

at::Tensor Network::add_buffer(const std::string& name, const at::Tensor& tensor, double value) {
  initializers_.emplace_back(buffers_.emplace_back(name, tensor), Initializer::constant(value));
  return tensor;
}

Layer Network::on_engine(auto layer) const {
  return [this, layer = std::move(layer)](const at::Tensor& x) mutable { return layer(engine(), x); };
}

Layer Network::linear(const std::string& name, std::int64_t in, std::int64_t out, Activation activation) {
  const Initializer initializer = Initializer::layer_default({out, in});
  const at::Tensor weight = add_parameter(name + ".weight", at::empty({out, in}), initializer);
  const at::Tensor bias = add_parameter(name + ".bias", at::empty({out}), initializer);
  return on_engine(ConvolutionOrLinear{.weight = weight, .bias = bias, .activation = activation});
}

at::Tensor Network::filters(std::int64_t first, std::int64_t second, c10::IntArrayRef kernel) const {
  std::vector<std::int64_t> shape = {first, second};
  shape.insert(shape.end(), kernel.begin(), kernel.end());
  shape.resize(2 + dimensions_, kernel.front());
  return at::empty(shape, at::kFloat, dense_format(2 + dimensions_));
}

Layer Network::convolution(const std::string& name, std::int64_t in, std::int64_t out,
                           c10::IntArrayRef kernel, c10::IntArrayRef stride, ConvolutionInit init) {
  const at::Tensor values = filters(out, in, kernel);
  const double fan_out = static_cast<double>(values.numel()) / static_cast<double>(in);
  const at::Tensor weight =
      add_parameter(name + ".weight", values,
                    init == ConvolutionInit::resnet ? Initializer::normal(std::sqrt(2 / fan_out))
                                                    : Initializer::layer_default(values.sizes()));
  return on_engine(ConvolutionOrLinear{.weight = weight, .stride = stride.vec()});
}

Layer Network::pointwise(const std::string& name, std::int64_t in, std::int64_t out) {
  const Initializer initializer = Initializer::layer_default({out, in});
  const at::Tensor weight = add_parameter(name + ".weight", filters(out, in, 1), initializer);
  const at::Tensor bias = add_parameter(name + ".bias", at::empty({out}), initializer);
  return on_engine(ConvolutionOrLinear{.weight = weight, .bias = bias});
}

Layer Network::transposed_convolution(const std::string& name, std::int64_t in, std::int64_t out,
                                      const std::vector<std::int64_t>& stride, bool has_bias) {
  const at::Tensor weight =
      add_parameter(name + ".weight", filters(in, out, stride), Initializer::layer_default({out, in}));
  const at::Tensor bias =
      has_bias ? add_parameter(name + ".bias", at::empty({out}), Initializer::constant(0)) : at::Tensor();
  return [=, this](const at::Tensor& x) {
    return dimensions_ == 2 ? at::conv_transpose2d(x, weight, bias, stride)
                            : at::conv_transpose3d(x, weight, bias, stride);
  };
}

Layer Network::instance_norm(const std::string& name, std::int64_t channels, Activation activation) {
  has_norm_operators_ = true;
  return on_engine(InstanceNorm{
      add_parameter(name + ".weight", at::empty({channels}), Initializer::constant(1)),
      add_parameter(name + ".bias", at::empty({channels}), Initializer::constant(0)), activation});
}

NormLayer Network::batch_norm(const std::string& name, std::int64_t channels, Activation activation) {
  has_norm_operators_ = true;
  const BatchNorm norm{add_parameter(name + ".weight", at::empty({channels}), Initializer::constant(1)),
                       add_parameter(name + ".bias", at::empty({channels}), Initializer::constant(0)),
                       add_buffer(name + ".running_mean", at::empty({channels}), 0),
                       add_buffer(name + ".running_var", at::empty({channels}), 1),
                       add_buffer(name + ".num_batches_tracked", at::empty({}, at::kLong), 0),
                       activation};
  return [=, this](const at::Tensor& x, const at::Tensor& residual) {
    // A single value per channel has no variance, so the running statistics are used instead.
    return norm(engine(), x, residual, training_ && !is_frozen(name) && x.numel() > channels);
  };
}

Layer Network::max_pool(std::int64_t kernel, std::int64_t padding) const {
  return on_engine(MaxPool{kernel, padding});
}

at::Tensor Network::channels_last(const at::Tensor& x) const {
  return x.to(x.options(), false, false, dense_format(2 + dimensions_));
}

at::Tensor Network::dropout(const at::Tensor& x) const {
  return dropout_ > 0 ? at::dropout(x, dropout_, training_) : x;
}

}  // namespace cleanfold::trainers
