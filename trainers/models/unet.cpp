#include <ATen/ATen.h>
#include <fmt/format.h>

#include "settings/architectures.hpp"
#include "settings/unet_stages.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/network.hpp"

namespace cleanfold::trainers {
namespace {

// Average pooling that keeps the last position of an odd length. avg_pool3d has no deterministic backward
// pass on CUDA.
at::Tensor halved(at::Tensor x, const std::vector<std::int64_t>& stride) {
  for (std::int64_t axis = 2; axis < x.dim(); ++axis) {
    if (stride[axis - 2] == 1) continue;
    if (x.size(axis) % 2 == 1) x = at::cat({x, x.narrow(axis, -1, 1)}, axis);
    x = (x.slice(axis, 0, {}, 2) + x.slice(axis, 1, {}, 2)) / 2;
  }
  return x;
}

// Downsampling rounds an odd length up, and upsampling crops to the skip connection, so any input size works.
class UNet final : public Network {
 public:
  explicit UNet(const ModelSpec& spec)
      : Network(spec),
        on_resnet_(settings::backbone_of(spec.settings).is_resnet()),
        is_nnunets_(!on_resnet_ && spec.settings.model.is_nnunets()) {
    require_images(spec);
    std::vector<std::int64_t> joined;  // the channels of each stage's skip connection
    const std::vector<settings::UNetStage> stages =
        on_resnet_ ? add_resnet(spec, joined) : add_encoder(spec, joined);
    std::int64_t in = joined.back();
    for (std::size_t level = joined.size() - 1; level-- > 0; in = stages[level].width) {
      const settings::UNetStage& stage = stages[level];
      const std::string name = fmt::format("decoder.{}", up_.size());
      Up& up = up_.emplace_back(
          transposed_convolution(name + ".up", in, stage.width, stages[level + 1].stride, is_nnunets_),
          convolutions(name, stage.blocks > 0 ? 1 : 2, stage.width + joined[level], stage, 1));
      if (spec.settings.train.deep_supervision && settings::has_auxiliary_head(level, joined.size()))
        up.head = pointwise(fmt::format("auxiliary.{}", level), stage.width, spec.outputs);
    }
    fc_ = pointwise("fc", in, spec.outputs);
  }

  c10::IValue run(const at::Tensor& inputs, const checkpoints::TensorMap&) override {
    const std::vector<at::Tensor> all = logits_of(inputs);
    return all.size() == 1 ? c10::IValue(all.front()) : c10::IValue(all);
  }

 private:
  struct Up {
    Layer transposed_convolution, convolutions, head;
  };

  at::Tensor forward(const at::Tensor& inputs) override { return logits_of(inputs).front(); }

  // From the highest resolution down.
  std::vector<at::Tensor> logits_of(const at::Tensor& inputs) {
    std::vector<at::Tensor> levels, logits;
    at::Tensor x = channels_last(inputs);
    for (const Layer& stage : down_) levels.push_back(x = stage(x));
    levels.pop_back();
    for (const Up& stage : up_) {
      x = stage.transposed_convolution(x);
      for (std::int64_t axis = 2; axis < x.dim(); ++axis) {
        if (x.size(axis) != levels.back().size(axis)) x = x.narrow(axis, 0, levels.back().size(axis));
      }
      x = channels_last(at::cat({x, levels.back().to(x.dtype())}, 1));
      levels.pop_back();
      x = stage.convolutions(x);
      if (stage.head && is_training()) logits.insert(logits.begin(), stage.head(x));
    }
    logits.insert(logits.begin(), fc_(dropout(x)));
    return logits;
  }

  std::string default_backbone() const override { return on_resnet_ ? "encoder" : ""; }
  std::vector<std::string> default_heads() const override { return {"fc", "auxiliary"}; }

  // Both return the decoder's stages.
  std::vector<settings::UNetStage> add_resnet(const ModelSpec& spec, std::vector<std::int64_t>& joined) {
    const ResNetBody body =
        resnet_body(settings::backbone_of(spec.settings), "encoder.", spec.input_shape[0]);
    down_ = {[](const at::Tensor& x) { return x; }};
    joined = {spec.input_shape[0]};
    down_.insert(down_.end(), body.stages.begin(), body.stages.end());
    joined.insert(joined.end(), body.widths.begin(), body.widths.end());
    return settings::unet_stages({.channels = {16, 32, 64, 128, 256, 512}}, spec.input_shape.size() - 1);
  }

  std::vector<settings::UNetStage> add_encoder(const ModelSpec& spec, std::vector<std::int64_t>& joined) {
    std::vector<settings::UNetStage> stages =
        settings::unet_stages(spec.settings.model, spec.input_shape.size() - 1);
    for (const settings::UNetStage& stage : stages) {
      const std::string name = fmt::format("encoder.{}", down_.size());
      std::int64_t in = joined.empty() ? spec.input_shape[0] : joined.back();
      std::vector<Layer> layers;
      if (stage.blocks == 0) {
        layers = {convolutions(name, 2, in, stage, stage.stride)};
      } else if (joined.empty()) {
        layers = {convolutions("stem", 1, std::exchange(in, stage.width), stage, 1)};
      }
      for (int block = 0; block < stage.blocks; ++block, in = stage.width) {
        layers.push_back(
            residual_block(fmt::format("{}.{}", name, block), in, stage,
                           block == 0 ? stage.stride : std::vector<std::int64_t>(stage.stride.size(), 1)));
      }
      down_.push_back(in_turn(layers));
      joined.push_back(stage.width);
    }
    return stages;
  }

  static Layer in_turn(std::vector<Layer> layers) {
    return [layers = std::move(layers)](at::Tensor x) {
      for (const Layer& layer : layers) x = layer(x);
      return x;
    };
  }

  Layer activation() const {
    if (is_nnunets_) return [](at::Tensor x) { return at::leaky_relu_(x, 0.01); };
    return [](const at::Tensor& x) { return x.relu_(); };
  }

  // NAME.convN and NAME.normN. InstanceNorm, as a batch of large patches is too small for BatchNorm.
  Layer normalized_convolution(const std::string& name, int number, std::int64_t in, std::int64_t out,
                               c10::IntArrayRef kernel, c10::IntArrayRef stride, bool activates) {
    const bool fuses = activates && !is_nnunets_;
    std::vector<Layer> layers = {convolution(fmt::format("{}.conv{}", name, number), in, out, kernel, stride,
                                             ConvolutionInit::pytorch),
                                 instance_norm(fmt::format("{}.norm{}", name, number), out,
                                               fuses ? Activation::relu : Activation::none)};
    if (activates && !fuses) layers.push_back(activation());
    return in_turn(layers);
  }

  Layer convolutions(const std::string& name, int count, std::int64_t in, const settings::UNetStage& stage,
                     c10::IntArrayRef stride) {
    std::vector<Layer> layers = {
        normalized_convolution(name, 1, in, stage.width, stage.kernel, stride, true)};
    if (count == 2)
      layers.push_back(normalized_convolution(name, 2, stage.width, stage.width, stage.kernel, 1, true));
    return in_turn(layers);
  }

  // As in ResNet-D, the shortcut pools before it projects.
  Layer residual_block(const std::string& name, std::int64_t in, const settings::UNetStage& stage,
                       const std::vector<std::int64_t>& stride) {
    const Layer first = normalized_convolution(name, 1, in, stage.width, stage.kernel, stride, true);
    const Layer second = normalized_convolution(name, 2, stage.width, stage.width, stage.kernel, 1, false);
    const Layer projection =
        in == stage.width ? in_turn({})
                          : normalized_convolution(name + ".shortcut", 1, in, stage.width, 1, 1, false);
    return [=, activate = activation()](const at::Tensor& x) {
      return activate(second(first(x)) + projection(halved(x, stride)));
    };
  }

  bool on_resnet_, is_nnunets_;
  std::vector<Layer> down_;
  std::vector<Up> up_;
  Layer fc_;
};

}  // namespace

std::unique_ptr<Model> make_unet(const ModelSpec& spec, c10::Device) {
  return std::make_unique<UNet>(spec);
}

}  // namespace cleanfold::trainers
