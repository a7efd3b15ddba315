#pragma once

#include <optional>
#include <string>

#include "trainers/device/gpu_norm.hpp"
#include "trainers/kernels/engine.hpp"

namespace cleanfold {

/// Whether the engine's GPU kernels can normalise `x`, and add `residual` if that is defined.
bool suits_gpu_norm(const kernels::Engine& engine, const at::Tensor& x, const at::Tensor& residual);

/// Those kernels as an operator. `inputs` may be in any memory format.
at::Tensor gpu_norm(gpu::NormInputs inputs, const gpu::RunningAverages& running);

/// Runs them forwards and backwards on `device`, in each type, and compares them with LibTorch on the CPU.
/// Returns what went wrong, if anything.
std::optional<std::string> gpu_norm_fault(c10::Device device);

}  // namespace cleanfold
