#pragma once

#include "checkpoints/store.hpp"
#include "trainers/loop/flat.hpp"

namespace cleanfold::trainers {

/// The epsilon that PyTorch's clip_grad_norm_ adds to the gradient norm.
inline constexpr double clip_epsilon = 1e-6;

/// SGD, Adam or AdamW as PyTorch defines them, in one pass over the flat buffers.
class Optimizer {
 public:
  Optimizer(const FlatParameters& parameters, settings::Settings::Train settings);

  /// `rate_factor` multiplies train.lr and train.backbone_lr.
  void step(double rate_factor);

  /// The scalars of one optimizer step, as fp32 tensors on a GPU.
  struct DeviceStep {
    at::Tensor rate, backbone_rate;
    at::Tensor count;                   // the step count, including this step
    std::optional<at::Tensor> halted;   // 1 to skip the update
    std::optional<at::Tensor> divisor;  // divides the gradients, for clipping
  };
  /// The host calls count_step() once it knows that the step was not halted.
  void step_on_device(const DeviceStep& step);
  void count_step() { ++steps_; }

  std::int64_t steps() const { return steps_; }
  /// Zeroes the moments and the step count.
  void reset();

  void save(checkpoints::Snapshot& snapshot) const;
  void load(const checkpoints::Snapshot& snapshot);

 private:
  void adam_on_kernels(std::int64_t begin, std::int64_t end, double rate);
  void step_on_libtorch(std::int64_t begin, std::int64_t end, const auto& rate, const DeviceStep& step);
  void for_each_rate(const auto& rate, const auto& backbone_rate, const auto& step_range) const;

  const FlatParameters& parameters_;
  settings::Settings::Train settings_;
  checkpoints::TensorMap moments_;  // flat, under PyTorch's names
  std::int64_t steps_ = 0;
};

}  // namespace cleanfold::trainers
