#pragma once

#include "checkpoints/safetensors.hpp"

namespace cleanfold::trainers {

/// The samples that go through the network together. A batch is one microbatch, or several with
/// train.accumulate or run.devices_per_fold.
struct Microbatch {
  std::vector<int> rows;
  at::Tensor inputs;
  checkpoints::TensorMap named_inputs;  // extra inputs of the model, such as a graph's "edges"
  /// If defined, the index of each row in `inputs` and in the output. `inputs` then holds more than these
  /// samples, for example all nodes of a graph.
  at::Tensor picked;
  at::Tensor targets;
  double weight = 1;       // the divisor of its loss: its sample count times the training rows' mean weight
  double share = 1;        // its fraction of the batch's samples
  std::uint64_t seed = 0;  // the whole random state of its pass
  bool inputs_are_features = false;  // whether `inputs` already holds the features from Model::body()
  bool inputs_are_outputs = false;   // whether it holds what Model::run() gave

  /// All tensors that are defined, by name: to save them, or to move them to a device.
  checkpoints::TensorMap tensors() const;
  /// The inverse of tensors().
  void set_tensors(checkpoints::TensorMap tensors);
};

}  // namespace cleanfold::trainers
