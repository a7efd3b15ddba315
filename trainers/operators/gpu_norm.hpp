#pragma once

#include <optional>
#include <string>

#include "trainers/device/gpu_norm.hpp"
#include "trainers/kernels/engine.hpp"

namespace cleanfold::trainers {

/// Whether the engine's GPU kernels can normalise `x`, and add `residual` if that is defined.
bool suits_gpu_norm(const kernels::Engine& engine, const at::Tensor& x, const at::Tensor& residual);

/// The GPU normalisation kernels as an autograd operator. `inputs` may be in any memory format.
at::Tensor gpu_norm(gpu::NormInputs inputs, const gpu::RunningAverages& running);

/// Self-test: runs the kernels forwards and backwards on `device` in each dtype, and compares them with
/// LibTorch on the CPU. Returns the failure, if any.
std::optional<std::string> gpu_norm_fault(c10::Device device);

}  // namespace cleanfold::trainers
