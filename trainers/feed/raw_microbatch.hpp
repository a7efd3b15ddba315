#pragma once

#include "trainers/feed/augment.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold {

/// What the host reads of some samples: either the samples, or their places among those on the device.
struct RawInputs {
  at::Tensor samples;  // in their narrow type; whole ones for the CPU are scaled as they are read
  at::Tensor places;
  // For windows:
  at::Tensor outside;  // [batch, 1, ...]: where they reach beyond their samples
  at::Tensor moments;  // [2, batch]: each whole sample's mean and deviation, if it is scaled by its own
};

/// A microbatch as the host leaves it. All the rest is the device's work, and depends on these tensors alone,
/// so that a CUDA graph can do it.
struct RawMicrobatch {
  Microbatch microbatch;  // without inputs, and with masks as bytes
  RawInputs inputs;
  AugmentationDraws draws;

  /// Calls `visit` with each tensor that is defined.
  void for_each_tensor(const auto& visit) {
    for (at::Tensor* tensor :
         {&microbatch.targets, &inputs.samples, &inputs.places, &inputs.outside, &inputs.moments,
          &draws.flips, &draws.matrices, &draws.intensities, &draws.noise_seeds}) {
      if (tensor->defined()) visit(*tensor);
    }
  }
};

}  // namespace cleanfold
