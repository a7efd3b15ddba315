#pragma once

#include <functional>

#include "settings/architectures.hpp"
#include "trainers/models/initializer.hpp"
#include "trainers/operators/operators.hpp"

namespace cleanfold::trainers {

using Layer = std::function<at::Tensor(const at::Tensor&)>;
/// Adds `residual`, if it is defined, between the normalisation and the activation.
using NormLayer = std::function<at::Tensor(const at::Tensor& x, const at::Tensor& residual)>;

/// The base of the built-in models. It makes layers with PyTorch's tensor names, for 2-D or 3-D samples,
/// with convolutions in channels-last order.
class Network : public Model {
 public:
  c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap&) override {
    return forward(inputs);
  }
  void set_training(bool training) final { training_ = training; }
  void initialize_network(const Seeds& seeds) final;

 protected:
  explicit Network(const ModelSpec& spec);

  virtual at::Tensor forward(const at::Tensor& inputs) = 0;
  std::string last_layer() const final { return "fc"; }
  Body all_but_last_layer() const;

  enum class ConvolutionInit { pytorch, resnet };

  /// A ResNet without its head, with torchvision's tensor names after `prefix`. Each stage halves the size.
  struct ResNetBody {
    std::vector<Layer> stages;
    std::vector<std::int64_t> widths;  // the output channels of each stage
  };
  ResNetBody resnet_body(const settings::Architecture& resnet, const std::string& prefix, std::int64_t in);

  /// Throws InputError unless the samples are images.
  void require_images(const ModelSpec& spec) const;
  Layer linear(const std::string& name, std::int64_t in, std::int64_t out,
               Activation activation = Activation::none);
  /// Padded to keep the size at stride 1, and without a bias. `kernel` and `stride` have one value for all
  /// axes, or one for each.
  Layer convolution(const std::string& name, std::int64_t in, std::int64_t out, c10::IntArrayRef kernel,
                    c10::IntArrayRef stride, ConvolutionInit init);
  /// A 1x1 convolution with a bias.
  Layer pointwise(const std::string& name, std::int64_t in, std::int64_t out);
  /// Its kernel is as large as its stride.
  Layer transposed_convolution(const std::string& name, std::int64_t in, std::int64_t out,
                               const std::vector<std::int64_t>& stride, bool has_bias);
  NormLayer batch_norm(const std::string& name, std::int64_t channels, Activation activation);
  /// At stride 2.
  Layer max_pool(std::int64_t kernel, std::int64_t padding) const;
  Layer instance_norm(const std::string& name, std::int64_t channels, Activation activation);
  at::Tensor add_parameter(const std::string& name, const at::Tensor& tensor, Initializer initializer);

  bool is_training() const { return training_; }
  at::Tensor channels_last(const at::Tensor& x) const;
  at::Tensor dropout(const at::Tensor& x) const;

 private:
  Layer on_engine(auto layer) const;
  at::Tensor filters(std::int64_t first, std::int64_t second, c10::IntArrayRef kernel) const;
  at::Tensor add_buffer(const std::string& name, const at::Tensor& tensor, double value);

  std::size_t dimensions_;  // spatial axes, without the channel axis
  double dropout_;
  bool training_ = true;
  std::vector<std::pair<NamedTensor, Initializer>> initializers_;
};

}  // namespace cleanfold::trainers
