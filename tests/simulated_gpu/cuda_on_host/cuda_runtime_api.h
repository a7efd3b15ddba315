#pragma once

// As much of CUDA as lets cleanfold's kernels run on the host. Blocks run one after another, and a block's
// threads take turns, each up to its next barrier. The turns run backwards every other time, so that a
// missing barrier gives a wrong value.

#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <vector>

// NOLINTBEGIN: the names are CUDA's
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)

using std::min;
using cudaStream_t = void*;
using cudaError_t = int;

struct dim3 {
  explicit dim3(unsigned along_x = 1, unsigned along_y = 1, unsigned along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
  unsigned x, y, z;

  unsigned count() const { return x * y * z; }
  dim3 place_of(unsigned index) const { return dim3(index % x, index / x % y, index / x / y); }
};

struct double2 {
  double x, y;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

inline dim3 gridDim, blockDim, blockIdx, threadIdx;

namespace cuda_on_host {

struct Thread {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(1 << 16);
  bool ended = false;
};

inline ucontext_t scheduler;
inline Thread* running = nullptr;
inline std::function<void()> kernel;

inline void run_kernel() {
  kernel();
  running->ended = true;
}

inline void start(Thread& thread) {
  thread.ended = false;
  getcontext(&thread.context);
  thread.context.uc_stack = {thread.stack.data(), 0, thread.stack.size()};
  thread.context.uc_link = &scheduler;
  makecontext(&thread.context, &run_kernel, 0);
}

inline void run_block(bool backwards) {
  static std::vector<Thread> threads(1024);
  const unsigned count = blockDim.count();
  for (unsigned i = 0; i < count; ++i) start(threads.at(i));
  for (unsigned ended = 0; ended < count; backwards = !backwards) {
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned i = backwards ? count - 1 - turn : turn;
      threadIdx = blockDim.place_of(i);
      running = &threads[i];
      swapcontext(&scheduler, &running->context);
      ended += running->ended ? 1 : 0;
    }
    if (ended % count != 0) throw std::logic_error("only some threads of a block have reached a barrier");
  }
}

}  // namespace cuda_on_host

inline void __syncthreads() {
  swapcontext(&cuda_on_host::running->context, &cuda_on_host::scheduler);
}

inline cudaError_t cudaGetLastError() {
  return 0;
}

template <class... Parameters>
void cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, void (*kernel)(Parameters...),
                        const auto&... arguments) {
  gridDim = launch->gridDim;
  blockDim = launch->blockDim;
  if (gridDim.count() == 0 || std::max(gridDim.y, gridDim.z) > 65535) throw std::logic_error("no such grid");
  cuda_on_host::kernel = [&] { kernel(arguments...); };
  for (unsigned block = 0; block < gridDim.count(); ++block) {
    blockIdx = gridDim.place_of(block);
    cuda_on_host::run_block(block % 2 == 1);
  }
}
// NOLINTEND
