#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <map>
#include <memory>

// A stand-in for a GPU under LibTorch's CUDA dispatch key, for tests only. It computes with the CPU's
// kernels, and is strict where a card is. It cannot show cuDNN, NCCL, cleanfold's CUDA kernels, CUDA's own
// rules for a capture, or time. docs/development.md lists its variables.
namespace cleanfold::simulated {

inline constexpr int device_count = 2;

/// One allocation. Its address on the device is none that the host could read.
struct Block {
  at::Storage host;
  bool freed = false;
  bool belongs_to_graph = false;
};

struct Counts {
  std::int64_t launches = 0;
  std::int64_t waits = 0;  // after which the device had nothing to do
  std::int64_t bytes_up = 0;
  std::int64_t bytes_down = 0;
};

/// The work between the beginning and the end of a capture.
struct Graph {
  std::vector<std::function<void()>> work;
  std::map<std::shared_ptr<Block>, std::string> inputs;  // with their bytes before the capture
};

struct Device {
  Counts counts;
  std::int64_t allocated = 0;
  std::int64_t peak = 0;
  std::int64_t capacity = 0;
  bool forbids_waits = false;
  Graph* capture = nullptr;
  at::Generator generator;
  std::string fault;  // CLEANFOLD_SIMULATED_FAULT
  bool logs = false;  // CLEANFOLD_SIMULATED_LOG
};

/// Of this process, which uses one at a time.
Device& device();

c10::Allocator* device_allocator();
c10::Allocator* pinned_allocator();
bool is_pinned(const void* address);

/// A tensor of the CPU on the memory of a tensor of the device. Any other is returned as it is.
at::Tensor on_host(const at::Tensor& tensor);

/// Counts one launch, which the caller has carried out, and which `again` does again for a graph.
void launched(std::function<void()> again);
/// Carries it out too.
void launch(const std::function<void()>& work);
/// Has `finish` run once the host has waited for what was launched so far.
void after_waiting(std::function<void()> finish);
/// The host waits for the first `launches`.
void wait_for(std::int64_t launches);
/// A wait for everything that LibTorch makes by itself. Throws where that is forbidden.
void hidden_wait();

}  // namespace cleanfold::simulated
