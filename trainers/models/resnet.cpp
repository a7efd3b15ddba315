#include <ATen/ATen.h>
#include <fmt/format.h>

#include "settings/architectures.hpp"
#include "trainers/models/factories.hpp"
#include "trainers/models/network.hpp"

namespace cleanfold::trainers {
namespace {

struct Normed {
  Layer conv;
  NormLayer bn;

  at::Tensor operator()(const at::Tensor& x) const { return bn(conv(x), {}); }
};

struct Block {
  std::vector<Normed> path;
  std::optional<Normed> shortcut;  // empty: the identity

  at::Tensor operator()(const at::Tensor& x) const {
    at::Tensor y = x;
    for (std::size_t i = 0; i + 1 < path.size(); ++i) y = path[i](y);
    y = path.back().conv(y);
    return path.back().bn(y, shortcut ? (*shortcut)(x) : x);
  }
};

class ResNet final : public Network {
 public:
  explicit ResNet(const ModelSpec& spec) : Network(spec) {
    require_images(spec);
    body_ = resnet_body(settings::architecture_of(spec.settings), "", spec.input_shape[0]);
    fc_ = linear("fc", body_.widths.back(), spec.outputs);
  }

  at::Tensor forward(const at::Tensor& inputs) override { return head(body(inputs)); }
  std::optional<Body> body_facts() const override { return all_but_last_layer(); }
  at::Tensor head(const at::Tensor& features) override { return fc_(dropout(features)); }

  at::Tensor body(const at::Tensor& inputs) override {
    at::Tensor x = channels_last(inputs);
    for (const Layer& stage : body_.stages) x = stage(x);
    return global_average(engine(), x);
  }

 private:
  ResNetBody body_;
  Layer fc_;
};

}  // namespace

// Follows torchvision: the same initialisation, and the stride in the bottleneck's middle convolution.
Network::ResNetBody Network::resnet_body(const settings::Architecture& resnet, const std::string& prefix,
                                         std::int64_t in) {
  const auto normed = [&](const std::string& conv_name, const std::string& bn_name, std::int64_t from,
                          std::int64_t to, std::int64_t kernel, std::int64_t stride,
                          Activation activation = Activation::relu) {
    return Normed{convolution(prefix + conv_name, from, to, kernel, stride, ConvolutionInit::resnet),
                  batch_norm(prefix + bn_name, to, activation)};
  };
  const bool bottleneck = resnet.has_bottlenecks;
  const auto make_block = [&](const std::string& name, std::int64_t from, std::int64_t width,
                              std::int64_t stride) {
    Block block;
    const auto add = [&](std::int64_t a, std::int64_t b, std::int64_t kernel, std::int64_t step) {
      const std::string number = std::to_string(block.path.size() + 1);
      block.path.push_back(normed(name + "conv" + number, name + "bn" + number, a, b, kernel, step));
    };
    const std::int64_t to = bottleneck ? 4 * width : width;
    if (bottleneck) add(from, width, 1, 1);
    add(bottleneck ? width : from, width, 3, stride);
    add(width, to, bottleneck ? 1 : 3, 1);
    if (stride != 1 || from != to)
      block.shortcut =
          normed(name + "downsample.0", name + "downsample.1", from, to, 1, stride, Activation::none);
    return block;
  };

  ResNetBody body{{normed("conv1", "bn1", in, 64, 7, 2)}, {64}};
  for (int stage = 0; stage < 4; ++stage) {
    const std::int64_t width = 64 << stage;
    const std::int64_t out = bottleneck ? 4 * width : width;
    std::vector<Block> blocks;
    for (int i = 0; i < resnet.blocks[stage]; ++i) {
      blocks.push_back(make_block(fmt::format("layer{}.{}.", stage + 1, i), i == 0 ? body.widths.back() : out,
                                  width, stage > 0 && i == 0 ? 2 : 1));
    }
    body.widths.push_back(out);
    body.stages.emplace_back(
        [blocks, pool = stage == 0 ? max_pool(3, 1) : Layer()](const at::Tensor& inputs) {
          at::Tensor x = pool ? pool(inputs) : inputs;
          for (const Block& block : blocks) x = block(x);
          return x;
        });
  }
  return body;
}

std::unique_ptr<Model> make_resnet(const ModelSpec& spec, c10::Device) {
  return std::make_unique<ResNet>(spec);
}

}  // namespace cleanfold::trainers
