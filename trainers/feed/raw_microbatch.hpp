#pragma once

#include "trainers/feed/augment.hpp"
#include "trainers/pass/pass.hpp"

namespace cleanfold::trainers {

/// A batch's inputs as the host reads them: either the samples, or indices into samples kept on the device.
struct RawInputs {
  at::Tensor samples;  // in their stored dtype; for the CPU, whole samples are already scaled
  at::Tensor places;
  // For windows:
  at::Tensor outside;  // [batch, 1, ...]: true where a window lies outside its sample
  at::Tensor moments;  // [channel runs, 2, batch]: each whole sample's mean and std, for per-sample scaling
};

/// A microbatch after the host's part of the work. The remaining work runs on the device and depends only on
/// these tensors, so a CUDA graph can capture it.
struct RawMicrobatch {
  Microbatch microbatch;  // without inputs, and with masks as bytes
  RawInputs inputs;
  AugmentationDraws draws;

  /// Calls `visit` with each tensor that is defined.
  void for_each_tensor(const auto& visit) {
    for (at::Tensor* tensor : {&microbatch.targets, &inputs.samples, &inputs.places, &inputs.outside,
                               &inputs.moments, &draws.flips, &draws.matrices, &draws.displacements,
                               &draws.smoothing, &draws.intensities, &draws.noise_seeds}) {
      if (tensor->defined()) visit(*tensor);
    }
    for (auto& [name, tensor] : microbatch.named_inputs) visit(tensor);
  }
};

}  // namespace cleanfold::trainers
