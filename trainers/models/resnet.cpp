#include <ATen/ATen.h>
#include <fmt/format.h>

#include "trainers/models/architectures.hpp"
#include "trainers/models/network.hpp"

namespace cleanfold {
namespace {

// With torchvision's tensor names, initial weights and stride in the bottleneck's middle convolution.
class ResNet final : public Network {
 public:
  explicit ResNet(const ModelSpec& spec) : Network(spec) {
    require_images(spec);
    const std::string& arch = spec.settings.model.arch;
    const std::array<int, 4> depths = arch == "resnet18" ? std::array{2, 2, 2, 2} : std::array{3, 4, 6, 3};
    stem_ = normed("conv1", "bn1", spec.input_shape[0], 64, 7, 2);
    std::int64_t channels = 64;
    for (int stage = 0; stage < 4; ++stage) {
      for (int i = 0; i < depths[stage]; ++i) {
        channels = add_block(fmt::format("layer{}.{}.", stage + 1, i), channels, 64 << stage,
                             stage > 0 && i == 0 ? 2 : 1, arch == "resnet50");
      }
    }
    fc_ = linear("fc", channels, spec.outputs);
  }

  at::Tensor forward(const at::Tensor& inputs) override {
    at::Tensor x = max_pool(stem_(channels_last(inputs)).relu_(), 3, 1);
    for (const Block& block : blocks_) {
      at::Tensor y = block.path.front()(x);
      for (std::size_t i = 1; i < block.path.size(); ++i) y = block.path[i](y.relu_());
      x = y.add_(block.shortcut ? block.shortcut(x) : x).relu_();
    }
    return fc_(dropout(global_average(x)));
  }

 private:
  struct Block {
    std::vector<Layer> path;
    Layer shortcut;  // empty: the identity
  };

  Layer normed(const std::string& conv_name, const std::string& bn_name, std::int64_t in, std::int64_t out,
               std::int64_t kernel, std::int64_t stride) {
    const Layer conv = convolution(conv_name, in, out, kernel, stride, ConvolutionInit::resnet);
    const Layer bn = batch_norm(bn_name, out);
    return [=](const at::Tensor& x) { return bn(conv(x)); };
  }

  // Returns the channels that come out of the block.
  std::int64_t add_block(const std::string& name, std::int64_t in, std::int64_t width, std::int64_t stride,
                         bool bottleneck) {
    Block& block = blocks_.emplace_back();
    const auto add = [&](std::int64_t from, std::int64_t to, std::int64_t kernel, std::int64_t step) {
      const std::string number = std::to_string(block.path.size() + 1);
      block.path.push_back(normed(name + "conv" + number, name + "bn" + number, from, to, kernel, step));
    };
    const std::int64_t out = bottleneck ? 4 * width : width;
    if (bottleneck) add(in, width, 1, 1);
    add(bottleneck ? width : in, width, 3, stride);
    add(width, out, bottleneck ? 1 : 3, 1);
    if (stride != 1 || in != out) {
      block.shortcut = normed(name + "downsample.0", name + "downsample.1", in, out, 1, stride);
    }
    return out;
  }

  Layer stem_;
  std::vector<Block> blocks_;
  Layer fc_;
};

}  // namespace

std::unique_ptr<Model> make_resnet(const ModelSpec& spec) {
  return std::make_unique<ResNet>(spec);
}

}  // namespace cleanfold
