// The factors are fitted to the peaks of workers on the CPU; docs/measurements.md compares the two.

#include "planning/unet_cost.hpp"

#include "base/arithmetic.hpp"
#include "settings/architectures.hpp"
#include "settings/unet_stages.hpp"

namespace cleanfold::planning {
namespace {

void add_convolution(NetworkCost& cost, double positions, double in, double out, double taps,
                     double tensors_kept) {
  cost.flops += 2 * positions * in * out * taps;
  cost.parameters += in * out * taps;
  cost.activations += tensors_kept * positions * out;
  cost.widest = std::max(cost.widest, positions * std::max(in, out));
}

// A ResNet as a residual encoder of about its cost, below a first stage that computes nothing.
settings::Settings::Model like_resnet(const settings::Architecture& resnet) {
  settings::Settings::Model model{.encoder = "residual", .channels = {16, 64}, .blocks = {1, 1}};
  for (std::size_t stage = 0; stage < resnet.blocks.size(); ++stage) {
    model.channels.push_back(64 << stage);
    model.blocks.push_back(resnet.blocks[stage] * (resnet.has_bottlenecks ? 2 : 1));
  }
  return model;
}

double program_bytes(bool on_gpu) {
  return on_gpu ? 0.6e9 : 0.2e9;
}

double activation_size(const settings::Settings& settings, bool on_gpu) {
  return on_gpu && settings.train.precision != "fp32" ? 2 : 4;
}

}  // namespace

double patch_positions(const settings::Settings& settings) {
  return positions_in(settings.train.patch);
}

NetworkCost unet_cost(const settings::Settings& settings, std::int64_t channels, std::size_t classes) {
  const settings::Architecture& backbone = settings::backbone_of(settings);
  std::vector<std::int64_t> size(settings.train.patch.begin(), settings.train.patch.end());
  const auto stages =
      settings::unet_stages(backbone.is_resnet() ? like_resnet(backbone) : settings.model, size.size());
  NetworkCost cost;
  auto in = static_cast<double>(channels);
  for (std::size_t level = 0; level < stages.size(); ++level) {
    const settings::UNetStage& stage = stages[level];
    for (std::size_t axis = 0; axis < size.size(); ++axis)
      size[axis] = divide_up(size[axis], stage.stride[axis]);
    const double positions = positions_in(size);
    const auto width = static_cast<double>(stage.width);
    const auto add_normalized = [&](double from) {
      add_convolution(cost, positions, from, width, positions_in(stage.kernel), 2);
    };
    const int convolutions = stage.blocks == 0 ? 2 : 2 * stage.blocks + (level == 0 ? 1 : 0);
    for (int i = 0; i < convolutions; ++i) add_normalized(std::exchange(in, width));
    if (level + 1 == stages.size()) break;
    add_convolution(cost, positions, static_cast<double>(stages[level + 1].width), width, 1, 2);
    add_normalized(2 * width);
    if (stage.blocks == 0) add_normalized(width);
  }
  const double head = static_cast<double>(stages.front().width) * static_cast<double>(classes);
  cost.flops += 2 * patch_positions(settings) * head;
  cost.parameters += head;
  return cost;
}

double training_bytes(const settings::Settings& settings, const NetworkCost& cost, std::size_t classes,
                      bool on_gpu) {
  constexpr double loss_copies = 6;       // of the logits, in fp32
  constexpr double parameter_copies = 6;  // with the gradient, two moments, the rollback and a checkpoint
  const int patches =
      divide_up(settings.train.batch_size, settings.train.accumulate * settings.run.devices_per_fold);
  const double of_patch = (cost.activations + 2 * cost.widest) * activation_size(settings, on_gpu) +
                          patch_positions(settings) * static_cast<double>(classes) * loss_copies * 4;
  return program_bytes(on_gpu) + cost.parameters * parameter_copies * 4 + patches * of_patch;
}

double window_bytes(const settings::Settings& settings, const NetworkCost& cost, std::size_t classes,
                    bool on_gpu) {
  return program_bytes(on_gpu) + cost.parameters * 4 + 3 * cost.widest * activation_size(settings, on_gpu) +
         patch_positions(settings) * static_cast<double>(classes) * 4;
}

}  // namespace cleanfold::planning
