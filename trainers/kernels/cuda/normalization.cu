// Each pass runs three kernels:
// 1. Each block sums its chunk of the rows.
// 2. A small kernel adds up the chunks.
// 3. The blocks read the values again, starting at the end, which is still in the cache.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>

#include "trainers/kernels/cuda/normalization.hpp"

namespace cleanfold::trainers::kernels::cuda {
namespace {

constexpr int threads = 256;
constexpr int most_lanes = 8;
constexpr int wanted_blocks = 1024;  // fixed, so that rounding does not depend on the GPU model
constexpr int fewest_rows_for_a_thread = 4;
constexpr int adder_channels = 8;
constexpr int adder_slices = 64;

template <class T>
constexpr int width = 16 / sizeof(T);

template <class T>
struct alignas(16) Word {
  T values[width<T>];
};

std::int64_t divide_up(std::int64_t a, std::int64_t b) {
  return (a + b - 1) / b;
}

__device__ int rows_in(const NormPlan& plan, int chunk) {
  return static_cast<int>(min(plan.chunk_rows, plan.rows - chunk * plan.chunk_rows));
}

// The 16-byte words that one thread visits: one word in every blockDim.y-th row of its block's chunk.
template <class T>
struct Walk {
  __device__ Walk(const NormPlan& plan, bool from_the_end)
      : group(from_the_end ? gridDim.z - 1 - blockIdx.z : blockIdx.z),
        chunk(from_the_end ? gridDim.y - 1 - blockIdx.y : blockIdx.y) {
    const int words = plan.channels / width<T>;
    const int column = blockIdx.x * blockDim.x + threadIdx.x;
    channel = min(column, words - 1) * width<T>;
    count = column < words ? (rows_in(plan, chunk) + blockDim.y - 1 - threadIdx.y) / blockDim.y : 0;
    top = (group * plan.rows + chunk * plan.chunk_rows) * words + channel / width<T>;
    first = top + threadIdx.y * words;
    stride = blockDim.y * words;
  }

  __device__ std::int64_t at(int index) const { return first + static_cast<std::int64_t>(index) * stride; }

  int group, chunk, channel, count, stride;
  std::int64_t top, first;
};

template <class T>
struct Affine {
  __device__ Affine(const NormPlan& plan, const NormOperands& operands, const Walk<T>& walk) {
    const float* statistics = operands.statistics + walk.group * 2 * plan.channels + walk.channel;
#pragma unroll
    for (int i = 0; i < width<T>; ++i) {
      mean[i] = statistics[i];
      scale[i] = statistics[plan.channels + i] * operands.weight[walk.channel + i];
      bias[i] = operands.bias[walk.channel + i];
    }
  }

  // The result is rounded to T.
  __device__ float operator()(int i, float x) const { return T(fmaf(x - mean[i], scale[i], bias[i])); }

  float mean[width<T>], scale[width<T>], bias[width<T>];
};

// Assigns one of the block's channels to each of its first threads. Returns -1 in the other threads.
__device__ int own_channel(const NormPlan& plan, int word_width) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  const int columns = blockDim.x * word_width;
  const int channel = blockIdx.x * columns + thread;
  return thread < columns && channel < plan.channels ? channel : -1;
}

struct ChannelSums {
  int channel;  // see own_channel()
  float first = 0, second = 0;
};

// Sums each channel over the block's rows of threads.
template <int Width>
__device__ ChannelSums sum_in_block(const NormPlan& plan, const float (&first)[Width],
                                    const float (&second)[Width]) {
  __shared__ float shared[2][threads * Width];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
  for (int i = 0; i < Width; ++i) {
    shared[0][thread * Width + i] = first[i];
    shared[1][thread * Width + i] = second[i];
  }
  __syncthreads();
  const int columns = blockDim.x * Width;
  ChannelSums sums{own_channel(plan, Width)};
  if (sums.channel < 0) return sums;
#pragma unroll 8
  for (unsigned row = 0; row < blockDim.y; ++row) {
    sums.first += shared[0][row * columns + thread];
    sums.second += shared[1][row * columns + thread];
  }
  return sums;
}

// Points to the first of a chunk's two sums for a channel; the second is `plan.channels` floats later. Chunk
// index `plan.chunks` holds the totals.
__device__ float* pair_of(const NormPlan& plan, float* scratch, int group, int chunk, int channel) {
  return scratch + (static_cast<std::int64_t>(group) * (plan.chunks + 1) + chunk) * 2 * plan.channels +
         channel;
}

// Sums `term(chunk, first, second)` over the chunks. Returns true only in the threads that hold a total.
template <class Term>
__device__ bool sum_chunks(const NormPlan& plan, float* scratch, Term term, double2& total) {
  __shared__ double2 shared[adder_slices][adder_channels];
  const int channel = blockIdx.x * adder_channels + threadIdx.x;
  total = {0, 0};
#pragma unroll 4
  for (int chunk = threadIdx.y; channel < plan.channels && chunk < plan.chunks; chunk += adder_slices) {
    const float* pair = pair_of(plan, scratch, blockIdx.y, chunk, channel);
    const double2 part = term(chunk, pair[0], pair[plan.channels]);
    total = {total.x + part.x, total.y + part.y};
  }
  for (unsigned half = adder_slices / 2; half > 0; half /= 2) {
    if (threadIdx.y >= half && threadIdx.y < 2 * half) shared[threadIdx.y][threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y >= half) continue;
    const double2 other = shared[threadIdx.y + half][threadIdx.x];
    total = {total.x + other.x, total.y + other.y};
  }
  return threadIdx.y == 0 && channel < plan.channels;
}

// Computes a chunk's mean and sum of squared deviations. The chunk's first row is subtracted first, so that a
// large mean loses no precision.
template <class T>
__global__ void __launch_bounds__(threads)
    chunk_moments(NormPlan plan, const Word<T>* __restrict__ x, float* scratch) {
  const Walk<T> walk(plan, false);
  const Word<T> shift = x[walk.top];
  float sums[width<T>] = {}, squares[width<T>] = {};
#pragma unroll 4
  for (int index = 0; index < walk.count; ++index) {
    const Word<T> word = x[walk.at(index)];
#pragma unroll
    for (int i = 0; i < width<T>; ++i) {
      const float value = float(word.values[i]) - float(shift.values[i]);
      sums[i] += value;
      squares[i] = fmaf(value, value, squares[i]);
    }
  }
  const ChannelSums total = sum_in_block(plan, sums, squares);
  if (total.channel < 0) return;
  const T* top = reinterpret_cast<const T*>(x + walk.top) - walk.channel;
  const float mean = total.first / static_cast<float>(rows_in(plan, walk.chunk));
  float* pair = pair_of(plan, scratch, walk.group, walk.chunk, total.channel);
  pair[0] = float(top[total.channel]) + mean;
  pair[plan.channels] = total.second - total.first * mean;
}

__global__ void finish_moments(NormPlan plan, NormOperands operands, NormForward pass) {
  const auto term = [&](int chunk, double mean, double squares) {
    const double rows = rows_in(plan, chunk);
    return double2{rows * mean, squares + rows * mean * mean};
  };
  double2 total;
  if (!sum_chunks(plan, operands.scratch, term, total)) return;
  const int channel = blockIdx.x * adder_channels + threadIdx.x;
  const auto rows = static_cast<double>(plan.rows);
  const double mean = total.x / rows;
  const double spread = total.y / rows - mean * mean;
  const double variance = spread < 0 ? 0 : spread;  // not fmax, which would hide a NaN
  float* statistics = operands.statistics + blockIdx.y * 2 * plan.channels + channel;
  statistics[0] = static_cast<float>(mean);
  statistics[plan.channels] = 1 / sqrtf(static_cast<float>(variance) + pass.epsilon);
  if (pass.running_mean == nullptr) return;
  const auto move = [&](float& average, double value) {
    average = (1 - pass.momentum) * average + pass.momentum * static_cast<float>(value);
  };
  move(pass.running_mean[channel], mean);
  move(pass.running_variance[channel], variance * rows / (rows - 1));
  if (channel == 0 && pass.batches != nullptr) ++*pass.batches;
}

template <class T, bool Residual>
__global__ void __launch_bounds__(threads)
    normalize(NormPlan plan, NormOperands operands, const Word<T>* __restrict__ x,
              const Word<T>* __restrict__ residual, Word<T>* __restrict__ y) {
  const Walk<T> walk(plan, true);
  const Affine<T> affine(plan, operands, walk);
#pragma unroll 4
  for (int index = 0; index < walk.count; ++index) {
    Word<T> word = x[walk.at(index)];
    const Word<T> added = Residual ? residual[walk.at(index)] : Word<T>();
#pragma unroll
    for (int i = 0; i < width<T>; ++i) {
      float value = affine(i, word.values[i]);
      if (Residual) value += float(added.values[i]);
      word.values[i] = T(operands.relu && value < 0 ? 0.0F : value);
    }
    y[walk.at(index)] = word;
  }
}

// With g as the gradient before the ReLU, computes the sums of g and of g * (x - mean). Without a residual,
// the ReLU's mask is recomputed from x. With a residual, the mask is read from y, and g is written out.
template <class T, bool Residual>
__global__ void __launch_bounds__(threads)
    chunk_gradients(NormPlan plan, NormOperands operands, const Word<T>* __restrict__ x,
                    const Word<T>* __restrict__ gradient, const Word<T>* __restrict__ y,
                    Word<T>* __restrict__ before_relu) {
  const Walk<T> walk(plan, false);
  const Affine<T> affine(plan, operands, walk);
  float sums[width<T>] = {}, products[width<T>] = {};
#pragma unroll 2
  for (int index = 0; index < walk.count; ++index) {
    const Word<T> word = x[walk.at(index)];
    const Word<T> output = Residual ? y[walk.at(index)] : Word<T>();
    Word<T> slope = gradient[walk.at(index)];
#pragma unroll
    for (int i = 0; i < width<T>; ++i) {
      const float activation = Residual ? float(output.values[i]) : affine(i, word.values[i]);
      const float value = operands.relu && activation <= 0 ? 0.0F : float(slope.values[i]);
      sums[i] += value;
      products[i] = fmaf(value, float(word.values[i]) - affine.mean[i], products[i]);
      slope.values[i] = T(value);
    }
    if (Residual) before_relu[walk.at(index)] = slope;
  }
  const ChannelSums total = sum_in_block(plan, sums, products);
  if (total.channel < 0) return;
  float* pair = pair_of(plan, operands.scratch, walk.group, walk.chunk, total.channel);
  pair[0] = total.first;
  pair[plan.channels] = total.second;
}

// Writes each group's bias gradient and weight gradient to the totals in `scratch`.
__global__ void finish_gradients(NormPlan plan, NormOperands operands) {
  double2 total;
  if (!sum_chunks(plan, operands.scratch, [](int, double a, double b) { return double2{a, b}; }, total))
    return;
  const int channel = blockIdx.x * adder_channels + threadIdx.x;
  float* pair = pair_of(plan, operands.scratch, blockIdx.y, plan.chunks, channel);
  pair[0] = static_cast<float>(total.x);
  pair[plan.channels] =
      static_cast<float>(total.y) * operands.statistics[(blockIdx.y * 2 + 1) * plan.channels + channel];
}

__device__ void add_parameter_gradients(const NormPlan& plan, float* scratch, const NormBackward& pass,
                                        int channel) {
  float bias = 0, weight = 0;
  for (int group = 0; group < plan.groups; ++group) {
    const float* pair = pair_of(plan, scratch, group, plan.chunks, channel);
    bias += pair[0];
    weight += pair[plan.channels];
  }
  if (pass.bias_gradient != nullptr) pass.bias_gradient[channel] += bias;
  if (pass.weight_gradient != nullptr) pass.weight_gradient[channel] += weight;
}

template <class T>
__global__ void __launch_bounds__(threads)
    input_gradient(NormPlan plan, NormOperands operands, NormBackward pass, const Word<T>* __restrict__ x,
                   const Word<T>* __restrict__ gradient, Word<T>* __restrict__ x_gradient) {
  if (const int channel = own_channel(plan, width<T>); channel >= 0 && blockIdx.y + blockIdx.z == 0)
    add_parameter_gradients(plan, operands.scratch, pass, channel);

  const Walk<T> walk(plan, true);
  const Affine<T> affine(plan, operands, walk);
  const float* pair = pair_of(plan, operands.scratch, walk.group, plan.chunks, walk.channel);
  const float* inverse_deviation = operands.statistics + (walk.group * 2 + 1) * plan.channels + walk.channel;
  const float share = 1 / static_cast<float>(plan.rows);
  float mean_slope[width<T>], tilt[width<T>];
#pragma unroll
  for (int i = 0; i < width<T>; ++i) {
    mean_slope[i] = pair[i] * share;
    tilt[i] = pair[plan.channels + i] * inverse_deviation[i] * share;
  }
#pragma unroll 2
  for (int index = 0; index < walk.count; ++index) {
    const Word<T> word = x[walk.at(index)];
    Word<T> slope = gradient[walk.at(index)];
#pragma unroll
    for (int i = 0; i < width<T>; ++i) {
      const float value = word.values[i];
      const float open = operands.relu && affine(i, value) <= 0 ? 0.0F : float(slope.values[i]);
      slope.values[i] = T(affine.scale[i] * fmaf(affine.mean[i] - value, tilt[i], open - mean_slope[i]));
    }
    x_gradient[walk.at(index)] = slope;
  }
}

cudaLaunchConfig_t over_values(const NormPlan& plan, cudaStream_t stream) {
  return {dim3(plan.tiles, plan.chunks, plan.groups), dim3(plan.lanes, threads / plan.lanes), 0, stream};
}

cudaLaunchConfig_t over_channels(const NormPlan& plan, cudaStream_t stream) {
  return {dim3(divide_up(plan.channels, adder_channels), plan.groups), dim3(adder_channels, adder_slices), 0,
          stream};
}

template <class T>
void launch_as(const NormPlan& plan, const NormOperands& operands, const NormForward& pass,
               cudaStream_t stream) {
  const cudaLaunchConfig_t values = over_values(plan, stream);
  const cudaLaunchConfig_t channels = over_channels(plan, stream);
  const auto* x = static_cast<const Word<T>*>(operands.x);
  const auto* residual = static_cast<const Word<T>*>(pass.residual);
  cudaLaunchKernelEx(&values, chunk_moments<T>, plan, x, operands.scratch);
  cudaLaunchKernelEx(&channels, finish_moments, plan, operands, pass);
  cudaLaunchKernelEx(&values, residual != nullptr ? normalize<T, true> : normalize<T, false>, plan, operands,
                     x, residual, static_cast<Word<T>*>(pass.y));
}

template <class T>
void launch_as(const NormPlan& plan, NormOperands operands, const NormBackward& pass, cudaStream_t stream) {
  const cudaLaunchConfig_t values = over_values(plan, stream);
  const cudaLaunchConfig_t channels = over_channels(plan, stream);
  const auto* x = static_cast<const Word<T>*>(operands.x);
  const auto* gradient = static_cast<const Word<T>*>(pass.gradient);
  auto* before_relu = static_cast<Word<T>*>(pass.residual_gradient);
  cudaLaunchKernelEx(&values, before_relu != nullptr ? chunk_gradients<T, true> : chunk_gradients<T, false>,
                     plan, operands, x, gradient, static_cast<const Word<T>*>(pass.y), before_relu);
  cudaLaunchKernelEx(&channels, finish_gradients, plan, operands);
  if (before_relu != nullptr) {
    gradient = before_relu;
    operands.relu = false;
  }
  cudaLaunchKernelEx(&values, input_gradient<T>, plan, operands, pass, x, gradient,
                     static_cast<Word<T>*>(pass.x_gradient));
}

template <class Pass>
cudaError_t launch_for_element(const NormPlan& plan, const NormOperands& operands, const Pass& pass,
                               cudaStream_t stream) {
  if (plan.element == Element::fp32) launch_as<float>(plan, operands, pass, stream);
  if (plan.element == Element::fp16) launch_as<__half>(plan, operands, pass, stream);
  if (plan.element == Element::bf16) launch_as<__nv_bfloat16>(plan, operands, pass, stream);
  return cudaGetLastError();
}

}  // namespace

NormPlan::NormPlan(Element type, int group_count, std::int64_t row_count, int channel_count)
    : element(type), groups(group_count), rows(row_count), channels(channel_count), lanes(1) {
  const int words = channels / (type == Element::fp32 ? width<float> : width<__half>);
  while (lanes < std::min(words, most_lanes)) lanes *= 2;
  tiles = static_cast<int>(divide_up(words, lanes));
  const int rows_at_once = threads / lanes;
  const std::int64_t rounds = divide_up(rows, divide_up(wanted_blocks, tiles * groups) * rows_at_once);
  chunk_rows = std::max<std::int64_t>(rounds, fewest_rows_for_a_thread) * rows_at_once;
  chunks = static_cast<int>(divide_up(rows, chunk_rows));
}

cudaError_t launch(const NormPlan& plan, const NormOperands& operands, const NormForward& pass,
                   cudaStream_t stream) {
  return launch_for_element(plan, operands, pass, stream);
}

cudaError_t launch(const NormPlan& plan, const NormOperands& operands, const NormBackward& pass,
                   cudaStream_t stream) {
  return launch_for_element(plan, operands, pass, stream);
}

}  // namespace cleanfold::trainers::kernels::cuda
