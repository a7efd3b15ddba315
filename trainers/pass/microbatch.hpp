#pragma once

#include "checkpoints/safetensors.hpp"

namespace cleanfold {

/// The samples that go through the network together. A batch is one microbatch, or several with
/// train.accumulate or run.devices_per_fold.
struct Microbatch {
  std::vector<int> rows;
  at::Tensor inputs;
  TensorMap named_inputs;  // what the model gets besides, such as a graph's "edges"
  /// If defined, `inputs` holds more than the samples, as it does all nodes of a graph. This is then the
  /// place of each row in it, and in the output.
  at::Tensor picked;
  at::Tensor targets;
  double weight = 1;       // the sum of its samples' class weights
  double share = 1;        // of the whole batch's weight
  std::uint64_t seed = 0;  // the whole random state of its pass
  bool past_body = false;  // `inputs` is what Model::body() gave for the samples

  /// All tensors that are defined, by name: to save them, or to move them to a device.
  TensorMap tensors() const;
  /// The reverse.
  void set_tensors(TensorMap tensors);
};

}  // namespace cleanfold
