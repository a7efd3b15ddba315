#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// The kernels behind device/gpu_norm.hpp, on raw pointers. No sum depends on the order in which blocks run,
// so the results are bitwise reproducible.
namespace cleanfold::trainers::kernels::cuda {

enum class Element { fp32, fp16, bf16 };

/// The launch plan for values [groups, rows, channels]. Each (group, channel) is normalised over its rows.
struct NormPlan {
  NormPlan(Element type, int group_count, std::int64_t row_count, int channel_count);

  Element element;
  int groups;
  std::int64_t rows;
  int channels;
  int lanes;   // a block's threads along the channels, each with 16 bytes of a row
  int tiles;   // blocks along the channels
  int chunks;  // blocks along the rows
  std::int64_t chunk_rows;
};

/// Operands of both the forward and the backward pass.
struct NormOperands {
  const void* x;
  const float* weight;
  const float* bias;
  float* statistics;  // [groups, 2, channels]; the forward pass writes them
  float* scratch;     // [groups, chunks + 1, 2, channels]
  bool relu;
};

struct NormForward {
  const void* residual;  // or null
  void* y;
  float epsilon;
  float* running_mean;  // if null, the next two are null too
  float* running_variance;
  std::int64_t* batches;
  float momentum;
};

struct NormBackward {
  const void* gradient;
  const void* y;            // only with both a residual and a ReLU; else null
  void* residual_gradient;  // likewise
  void* x_gradient;
  float* weight_gradient;  // accumulated into; may be null
  float* bias_gradient;
};

cudaError_t launch(const NormPlan& plan, const NormOperands& operands, const NormForward& pass,
                   cudaStream_t stream);
cudaError_t launch(const NormPlan& plan, const NormOperands& operands, const NormBackward& pass,
                   cudaStream_t stream);

}  // namespace cleanfold::trainers::kernels::cuda
