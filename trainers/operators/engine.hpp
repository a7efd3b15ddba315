#pragma once

#include <ATen/core/Tensor.h>

#include "settings/settings.hpp"
#include "trainers/kernels/engine.hpp"

namespace cleanfold::trainers {

/// An engine with cleanfold's own kernels on LibTorch's threads. It has no kernels if cpu.kernels disables
/// them or the processor does not support them.
kernels::Engine engine_for(const settings::Settings& settings);

/// Whether the engine's kernels can compute on this tensor now: fp32 on the CPU, outside autocast.
bool suits(const kernels::Engine& engine, const at::Tensor& tensor);

}  // namespace cleanfold::trainers
