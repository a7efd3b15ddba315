#pragma once

#include "checkpoints/store.hpp"
#include "trainers/loop/flat.hpp"

namespace cleanfold {

/// What PyTorch adds to a gradient's norm before it clips by it.
inline constexpr double clip_epsilon = 1e-6;

/// SGD, Adam or AdamW as PyTorch defines them, in one pass over the flat buffers.
class Optimizer {
 public:
  Optimizer(const FlatParameters& parameters, Settings::Train settings);

  /// `rate_factor` multiplies train.lr and train.backbone_lr.
  void step(double rate_factor);

  /// A step's numbers, as fp32 scalars on a GPU.
  struct DeviceStep {
    at::Tensor rate, backbone_rate;
    at::Tensor count;                   // of steps, with this one
    std::optional<at::Tensor> halted;   // 1 if nothing may change
    std::optional<at::Tensor> divisor;  // of the gradients
  };
  /// The host calls count_step() once it knows that the step was not halted.
  void step_on_device(const DeviceStep& step);
  void count_step() { ++steps_; }

  std::int64_t steps() const { return steps_; }
  /// Forgets the moments.
  void reset();

  void save(Snapshot& snapshot) const;
  void load(const Snapshot& snapshot);

 private:
  void adam_on_kernels(std::int64_t begin, std::int64_t end, double rate);
  void step_on_libtorch(std::int64_t begin, std::int64_t end, const auto& rate, const DeviceStep& step);
  void for_each_rate(const auto& rate, const auto& backbone_rate, const auto& step_range) const;

  const FlatParameters& parameters_;
  Settings::Train settings_;
  TensorMap moments_;  // flat, under PyTorch's names
  std::int64_t steps_ = 0;
};

/// What the learning rates are multiplied by after `applied` optimizer steps. Skipped steps do not count.
double schedule_factor(const Settings::Train& settings, std::int64_t applied, std::int64_t steps_per_epoch);

}  // namespace cleanfold
