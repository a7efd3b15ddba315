#pragma once

#include "checkpoints/store.hpp"
#include "trainers/loop/flat.hpp"

namespace cleanfold {

/// SGD, Adam or AdamW as PyTorch defines them, in one pass over the flat buffers.
class Optimizer {
 public:
  Optimizer(const FlatParameters& parameters, Settings::Train settings);

  /// `rate_factor` multiplies train.lr and train.backbone_lr.
  void step(double rate_factor);
  std::int64_t steps() const { return steps_; }
  /// Forgets the moments.
  void reset();

  void save(Snapshot& snapshot) const;
  void load(const Snapshot& snapshot);

 private:
  void adam_on_kernels(std::int64_t begin, std::int64_t end, double rate);
  void step_on_libtorch(std::int64_t begin, std::int64_t end, double rate);

  const FlatParameters& parameters_;
  Settings::Train settings_;
  TensorMap moments_;  // flat, under PyTorch's names
  at::Tensor step_count_;
  std::int64_t steps_ = 0;
};

/// What the learning rates are multiplied by after `applied` optimizer steps. Skipped steps do not count.
double schedule_factor(const Settings::Train& settings, std::int64_t applied, std::int64_t steps_per_epoch);

}  // namespace cleanfold
