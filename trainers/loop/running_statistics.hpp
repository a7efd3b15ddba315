#pragma once

#include "trainers/device/process_group.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold {

/// Recomputes BatchNorm's running statistics for the weights as they are. The averages that training keeps
/// trail the weights by dozens of steps, which after a short training is enough to misclassify every sample.
///
/// A layer whose statistics training has not changed, such as a frozen one, is left alone. So is all other
/// state. The result depends on the weights and the batches alone, so doing it again changes nothing.
class RunningStatistics {
 public:
  /// `model` has the values that the fold starts from, not yet those of a checkpoint.
  RunningStatistics(Model& model, ProcessGroup& process_group);

  /// Makes each statistic that of all the layer's inputs in the passes. The model is in evaluation
  /// mode, and runs in fp32. `microbatches_at` gives this member's microbatches of each of `batches`.
  /// `after_pass` may throw to stop, and nothing has changed then.
  void recompute(std::int64_t batches,
                 const std::function<std::vector<Microbatch>(std::int64_t)>& microbatches_at,
                 const std::function<void()>& after_pass);

 private:
  struct Buffer {
    at::Tensor live, initial;
  };

  Model& model_;
  ProcessGroup& process_group_;
  std::vector<Buffer> buffers_;  // those that have the shape and type of a running statistic
};

}  // namespace cleanfold
