#pragma once

#include <ATen/core/Tensor.h>

// cleanfold's own GPU kernels for BatchNorm and InstanceNorm: channels-last, and fused with the residual
// addition and the ReLU. Each of the three operations rounds as if it were not fused.
namespace cleanfold::trainers::gpu {

struct NormInputs {
  at::Tensor x;  // channels-last, in fp32, fp16 or bf16; one position's channels take a multiple of 16 bytes
  at::Tensor residual;  // like x, or undefined
  at::Tensor weight, bias;
  bool per_sample = false;  // InstanceNorm
  bool relu = false;
  double epsilon = 0;
};

/// BatchNorm's buffers. They may all be undefined.
struct RunningAverages {
  at::Tensor mean, variance, batches;
  double momentum = 0;
};

struct NormOutputs {
  at::Tensor y;           // norm_backward() needs it only with both a residual and a ReLU
  at::Tensor statistics;  // [samples or 1, 2, channels]: the mean, and 1 / standard deviation
};

struct NormGradients {
  at::Tensor x, residual;
};

/// Normalises with the statistics of x, and updates the running averages.
NormOutputs norm_forward(const NormInputs& inputs, const RunningAverages& running);
/// Adds to `weight_gradient` and `bias_gradient`, where they are defined. `gradient` is like x.
NormGradients norm_backward(const NormInputs& inputs, const NormOutputs& outputs, const at::Tensor& gradient,
                            const at::Tensor& weight_gradient, const at::Tensor& bias_gradient);

}  // namespace cleanfold::trainers::gpu
