#pragma once

#include <ATen/core/Tensor.h>

// cleanfold's own BatchNorm and InstanceNorm for a GPU: channels-last throughout, with the residual and the
// ReLU in the same pass. Each of the three steps rounds as if it ran alone.
namespace cleanfold::gpu {

struct NormInputs {
  at::Tensor x;         // channels-last, in fp32, fp16 or bf16; a position's channels fill 16-byte words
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
  at::Tensor y;           // backward() needs it only after both a residual and a ReLU
  at::Tensor statistics;  // [samples or 1, 2, channels]: the mean, and one over the deviation
};

struct NormGradients {
  at::Tensor x, residual;
};

/// Normalises by the statistics of x, and moves the running averages towards them.
NormOutputs norm_forward(const NormInputs& inputs, const RunningAverages& running);
/// Adds to `weight_gradient` and `bias_gradient`, where they are defined. `gradient` is like x.
NormGradients norm_backward(const NormInputs& inputs, const NormOutputs& outputs, const at::Tensor& gradient,
                            const at::Tensor& weight_gradient, const at::Tensor& bias_gradient);

}  // namespace cleanfold::gpu
