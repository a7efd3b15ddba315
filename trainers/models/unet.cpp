#include <ATen/ATen.h>
#include <fmt/format.h>

#include "settings/architectures.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/network.hpp"

namespace cleanfold::trainers {
namespace {

// Downsampling rounds an odd length up, and upsampling crops to the skip connection, so any input size works.
class UNet final : public Network {
 public:
  explicit UNet(const ModelSpec& spec)
      : Network(spec), on_resnet_(settings::backbone_of(spec.settings).is_resnet()) {
    require_images(spec);
    const settings::Settings::Model& settings = spec.settings.model;
    std::vector<std::int64_t> joined;  // the channels of each level's skip connection
    std::vector<std::int64_t> widths;  // the decoder's channels, from the highest resolution down
    if (on_resnet_) {
      ResNetBody body = resnet_body(settings::backbone_of(spec.settings), "encoder.", spec.input_shape[0]);
      down_ = {[](const at::Tensor& x) { return x; }};
      joined = {spec.input_shape[0]};
      down_.insert(down_.end(), body.stages.begin(), body.stages.end());
      joined.insert(joined.end(), body.widths.begin(), body.widths.end());
      widths = {16, 32, 64, 128, 256};
    } else {
      for (const int width : settings.channels) {
        down_.push_back(two_convolutions(fmt::format("encoder.{}", down_.size()),
                                         joined.empty() ? spec.input_shape[0] : joined.back(), width,
                                         joined.empty() ? 1 : 2));
        joined.push_back(width);
      }
      widths = joined;
    }
    std::int64_t in = joined.back();
    for (std::size_t level = joined.size() - 1; level-- > 0; in = widths[level]) {
      const std::string name = fmt::format("decoder.{}", up_.size());
      up_.push_back({transposed_convolution(name + ".up", in, widths[level]),
                     two_convolutions(name, widths[level] + joined[level], widths[level], 1)});
    }
    fc_ = pointwise("fc", in, spec.outputs);
  }

  at::Tensor forward(const at::Tensor& inputs) override {
    std::vector<at::Tensor> levels;
    at::Tensor x = channels_last(inputs);
    for (const Layer& stage : down_) levels.push_back(x = stage(x));
    for (const Up& stage : up_) {
      levels.pop_back();
      x = stage.transposed_convolution(x);
      for (std::int64_t axis = 2; axis < x.dim(); ++axis) {
        if (x.size(axis) != levels.back().size(axis)) x = x.narrow(axis, 0, levels.back().size(axis));
      }
      x = stage.convolutions(channels_last(at::cat({x, levels.back().to(x.dtype())}, 1)));
    }
    return fc_(dropout(x));
  }

 private:
  struct Up {
    Layer transposed_convolution, convolutions;
  };

  std::string default_backbone() const override { return on_resnet_ ? "encoder" : ""; }

  // InstanceNorm, as a batch of large patches is too small for BatchNorm.
  Layer two_convolutions(const std::string& name, std::int64_t in, std::int64_t out, std::int64_t stride) {
    const Layer conv1 = convolution(name + ".conv1", in, out, 3, stride, ConvolutionInit::pytorch);
    const Layer norm1 = instance_norm(name + ".norm1", out, Activation::relu);
    const Layer conv2 = convolution(name + ".conv2", out, out, 3, 1, ConvolutionInit::pytorch);
    const Layer norm2 = instance_norm(name + ".norm2", out, Activation::relu);
    return [=](const at::Tensor& x) { return norm2(conv2(norm1(conv1(x)))); };
  }

  bool on_resnet_;
  std::vector<Layer> down_;
  std::vector<Up> up_;
  Layer fc_;
};

}  // namespace

std::unique_ptr<Model> make_unet(const ModelSpec& spec, c10::Device) {
  return std::make_unique<UNet>(spec);
}

}  // namespace cleanfold::trainers
