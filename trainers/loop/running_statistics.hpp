#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold::trainers {

/// Recomputes BatchNorm's running statistics for the current weights. The running averages from training lag
/// the weights by dozens of steps, which after a short training is enough to misclassify every sample.
///
/// Layers whose statistics did not change in training, such as frozen layers, are not touched, nor is any
/// other state. The result depends only on the weights and the batches, so a second call changes nothing.
class RunningStatistics {
 public:
  /// `model` must hold the fold's initial values, before any checkpoint is loaded.
  RunningStatistics(Model& model, ProcessGroup& process_group);

  /// Sets each layer's statistics to those of all its inputs over `batches` batches. The model must be in
  /// evaluation mode, and runs in fp32. `microbatches_at` gives this member's microbatches of a batch.
  /// `after_pass` may throw to stop; the model is then unchanged.
  void recompute(std::int64_t batches,
                 const std::function<std::vector<Microbatch>(std::int64_t)>& microbatches_at,
                 const std::function<void()>& after_pass);

 private:
  struct Buffer {
    at::Tensor live, initial;
  };

  Model& model_;
  ProcessGroup& process_group_;
  std::vector<Buffer> buffers_;  // buffers with the shape and dtype of a running statistic
};

}  // namespace cleanfold::trainers
