#pragma once

#include <c10/core/Device.h>

#include <memory>

#include "base/json.hpp"
#include "trainers/device/process_group.hpp"
#include "trainers/device/recorder.hpp"

/// This header and gpu_norm.hpp declare everything that needs CUDA's or NCCL's headers. CMake compiles either
/// the *_cuda.cpp files or gpu_absent.cpp. The tests link a simulated device instead.
namespace cleanfold::trainers::gpu {

/// The versions of CUDA, cuDNN, NCCL and the driver. Empty in a build without CUDA.
Json versions();

/// The GPUs that this process can open: name, uuid, capability, memory. Creates no CUDA context.
Json list();
/// CUDA's error message if the machine has a GPU that CUDA cannot use. In that case list() is just empty.
std::string driver_fault();

/// Makes entry `index` of list() the current GPU, and gives this thread a stream that supports graph capture.
/// Call before any other use of CUDA. Throws InputError if the GPU does not exist.
c10::Device open(int index);
bool has_bf16(c10::Device device);

struct Memory {
  std::int64_t allocated = 0;  // by this process's tensors
  std::int64_t peak = 0;
  std::int64_t free = 0;  // on the whole device: held by no process
  std::int64_t total = 0;
};
Memory memory(c10::Device device);

/// Scope guard that makes every implicit GPU synchronisation throw, such as item() or a copy from pageable
/// memory. A Download is still allowed.
class ForbidSyncGuard {
 public:
  ForbidSyncGuard();
  ForbidSyncGuard(const ForbidSyncGuard&) = delete;
  ForbidSyncGuard& operator=(const ForbidSyncGuard&) = delete;
  ~ForbidSyncGuard();  // NOLINT(performance-trivially-destructible): not with CUDA

 private:
  [[maybe_unused]] int previous_mode_ = 0;
};

/// A Recorder that uses CUDA graphs.
std::unique_ptr<Recorder> recorder(c10::Device device);
bool is_recording();

/// A process group that all-reduces with NCCL. The NCCL unique id is sent through the supervisors.
std::unique_ptr<ProcessGroup> nccl_process_group(Link& link, int member, int size, c10::Device device);
/// NCCL all-reduce within one process: replaces each fp32 tensor, one per GPU, with the sum of all.
void sum_over_devices(const std::vector<at::Tensor>& tensors);

}  // namespace cleanfold::trainers::gpu
