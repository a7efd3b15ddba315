#pragma once

#include <c10/core/Device.h>

#include <memory>

#include "base/json.hpp"
#include "trainers/device/process_group.hpp"
#include "trainers/device/recorder.hpp"

/// All that needs CUDA's or NCCL's headers, with gpu_norm.hpp. CMake compiles the *_cuda.cpp, or
/// gpu_absent.cpp. The tests link a simulated device instead.
namespace cleanfold::gpu {

/// The versions of CUDA, cuDNN, NCCL and the driver. Empty in a build without CUDA.
Json versions();

/// The GPUs that this process can open: name, uuid, capability, memory. Creates no CUDA context.
Json list();
/// CUDA's reason if the machine has a GPU that it cannot use, for which list() is merely empty.
std::string driver_fault();

/// Makes this one of list() the current GPU, and gives this thread a stream that can be captured. Call it
/// before any other use of CUDA. Throws InputError if the GPU is not there.
c10::Device open(int index);
bool has_bf16(c10::Device device);

struct Memory {
  std::int64_t allocated = 0;  // by this process's tensors
  std::int64_t peak = 0;
  std::int64_t free = 0;  // on the whole device: held by no process
  std::int64_t total = 0;
};
Memory memory(c10::Device device);

/// While it lives, whatever makes LibTorch wait for a GPU throws instead, such as item() or a copy from
/// pageable memory. A Download does not.
class NoHiddenWaits {
 public:
  NoHiddenWaits();
  NoHiddenWaits(const NoHiddenWaits&) = delete;
  NoHiddenWaits& operator=(const NoHiddenWaits&) = delete;
  ~NoHiddenWaits();  // NOLINT(performance-trivially-destructible): not with CUDA

 private:
  [[maybe_unused]] int previous_mode_ = 0;
};

/// CUDA graphs.
std::unique_ptr<Recorder> recorder(c10::Device device);
bool is_recording();

/// Sums with NCCL. Its id travels through the supervisors.
std::unique_ptr<ProcessGroup> nccl_process_group(Link& link, int member, int size, c10::Device device);
/// Replaces each of these fp32 tensors, one on each of some GPUs of this process, with their sum, by NCCL.
void sum_over_devices(const std::vector<at::Tensor>& tensors);

}  // namespace cleanfold::gpu
