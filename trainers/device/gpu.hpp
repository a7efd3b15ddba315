#pragma once

#include <c10/core/Device.h>

#include <memory>

#include "base/json.hpp"
#include "trainers/device/team.hpp"

/// All that needs CUDA's or NCCL's headers. CMake compiles gpu_cuda.cpp or gpu_absent.cpp.
namespace cleanfold::gpu {

/// The versions of CUDA, cuDNN, NCCL and the driver. Empty in a build without CUDA.
Json versions();

/// The GPUs that this process sees: name, uuid, capability, memory. Creates no CUDA context.
Json list();

/// Makes this GPU the current one. Throws InputError if it is not there.
c10::Device open(int index);
bool has_bf16(c10::Device device);

struct Memory {
  std::int64_t allocated = 0;  // by this process's tensors
  std::int64_t peak = 0;
  std::int64_t in_use = 0;  // on the whole device, by any process
};
Memory memory(c10::Device device);

/// Sums with NCCL. Its id travels through the supervisors.
std::unique_ptr<Team> nccl_team(Link& link, int member, int size, c10::Device device);

}  // namespace cleanfold::gpu
