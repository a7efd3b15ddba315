#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>

#include "base/log.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"

namespace cleanfold::trainers::gpu {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

// The graph is captured on the stream that runs all other work. So eager steps have already warmed up that
// stream, and autograd has no other stream to wait for.
class GraphRecorder final : public Recorder {
 public:
  explicit GraphRecorder(c10::Device device) : device_(device) {}

  std::int64_t record(const std::function<void()>& work) override {
    graph_.reset();
    c10::cuda::device_synchronize();
    allocator::emptyCache();  // a graph has its own memory pool, and nothing can be freed during capture
    const std::int64_t reserved_before = reserved_bytes();
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    const at::cuda::MempoolId_t pool = at::cuda::graph_pool_handle();
    graph->capture_begin(pool);
    std::exception_ptr failure;
    try {
      const ForbidSyncGuard no_waits;  // throws before CUDA sees a sync, so the capture can still be ended
      work();
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    try {
      graph->capture_end();
    } catch (const std::exception&) {
      if (!failure) failure = std::current_exception();
      abandon(std::move(graph), pool);
    }
    if (failure) std::rethrow_exception(failure);
    graph_ = std::move(graph);
    return reserved_bytes() - reserved_before;
  }

  void replay() override { graph_->replay(); }

 private:
  std::int64_t reserved_bytes() const {
    return allocator::getDeviceStats(device_.index()).reserved_bytes[0].current;
  }

  // After a failed capture, LibTorch leaves its allocators and its generator in capture mode. Resets them.
  void abandon(std::unique_ptr<at::cuda::CUDAGraph> graph, at::cuda::MempoolId_t pool) const {
    std::ignore = graph.release();  // leaked, as the allocators may still call into the graph
    std::ignore = cudaGetLastError();
    try {
      allocator::endAllocateToPool(device_.index(), pool);
    } catch (const c10::Error&) {
      log::info("the capture had ended when the graph failed");
    }
    try {
      allocator::releasePool(device_.index(), pool);
    } catch (const c10::Error& error) {
      log::info("the failed graph's memory stays in use: {}", short_message(error));
    }
    // Only a successful capture takes the generator out of capture mode, so capture a trivial graph.
    const at::Tensor scratch = at::empty({1}, device_);
    at::cuda::CUDAGraph trivial;
    trivial.capture_begin();
    scratch.fill_(1);
    trivial.capture_end();
  }

  c10::Device device_;
  std::unique_ptr<at::cuda::CUDAGraph> graph_;
};

}  // namespace

ForbidSyncGuard::ForbidSyncGuard()
    : previous_mode_(static_cast<int>(c10::cuda::warning_state().get_sync_debug_mode())) {
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_ERROR);
}

ForbidSyncGuard::~ForbidSyncGuard() {
  c10::cuda::warning_state().set_sync_debug_mode(static_cast<c10::cuda::SyncDebugMode>(previous_mode_));
}

std::unique_ptr<Recorder> recorder(c10::Device device) {
  return std::make_unique<GraphRecorder>(device);
}

bool is_recording() {
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

}  // namespace cleanfold::trainers::gpu
