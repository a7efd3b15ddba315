#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/autocast_mode.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/Event.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "base/log.hpp"
#include "trainers/device/errors.hpp"
#include "trainers/device/gpu.hpp"

namespace cleanfold::gpu {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

bool cpu_generator_has_moved() {
  const at::Generator& generator = at::detail::getDefaultCPUGenerator();
  return !generator.get_state().equal(at::detail::createCPUGenerator(generator.current_seed()).get_state());
}

// The graph is captured on the stream that all other work runs on. So ordinary steps have warmed it up, and
// autograd has no other stream to wait for.
class GraphRecorder final : public Recorder {
 public:
  explicit GraphRecorder(c10::Device device) : device_(device) {}

  void record(const std::function<void()>& work) override {
    graph_.reset();
    synchronize(device_);
    allocator::emptyCache();  // a graph has a pool of its own, and nothing can be freed while it is captured
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    const at::cuda::MempoolId_t pool = at::cuda::graph_pool_handle();
    graph->capture_begin(pool);
    std::exception_ptr failure;
    try {
      const NoHiddenWaits no_waits;  // they throw before CUDA sees them, so the capture can still be ended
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
    if (cpu_generator_has_moved()) throw std::runtime_error("the model draws random numbers on the CPU");
    graph_ = std::move(graph);
  }

  void replay() override { graph_->replay(); }

 private:
  // When CUDA has refused a capture, LibTorch leaves its allocators and its generator as they are during one.
  void abandon(std::unique_ptr<at::cuda::CUDAGraph> graph, at::cuda::MempoolId_t pool) const {
    std::ignore = graph.release();  // the allocators may still call into it
    std::ignore = cudaGetLastError();
    try {
      allocator::endAllocateToPool(device_.index(), pool);
      allocator::releasePool(device_.index(), pool);
    } catch (const c10::Error& error) {
      log::info("the failed graph's memory stays in use: {}", short_message(error));
    }
    // Only the end of a good capture sets the generator back.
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

void synchronize(c10::Device device) {
  const c10::cuda::CUDAGuard current(device);
  c10::cuda::device_synchronize();
}

Uploader uploader(c10::Device device) {
  return [device, side = c10::cuda::getStreamFromPool(false, device.index())](const at::Tensor& pinned) {
    const c10::cuda::CUDAStream computing = c10::cuda::getCurrentCUDAStream(device.index());
    const c10::cuda::CUDAStreamGuard on_side(side);
    at::Tensor values = pinned.to(device, pinned.scalar_type(), /*non_blocking=*/true);
    c10::Event copied(c10::kCUDA);
    copied.record(side.unwrap());
    copied.block(computing.unwrap());
    values.record_stream(computing.unwrap());  // or the next copy could get its memory while it is still read
    return values;
  };
}

at::Tensor download(const at::Tensor& values, const std::function<void()>& meanwhile) {
  at::Tensor host = at::empty(values.sizes(), at::dtype(values.scalar_type()).pinned_memory(true));
  host.copy_(values, /*non_blocking=*/true);
  c10::Event copied(c10::kCUDA);
  copied.record(c10::cuda::getCurrentCUDAStream(values.device().index()).unwrap());
  if (meanwhile) meanwhile();
  copied.synchronize();
  return host;
}

NoHiddenWaits::NoHiddenWaits()
    : previous_mode_(static_cast<int>(c10::cuda::warning_state().get_sync_debug_mode())) {
  c10::cuda::warning_state().set_sync_debug_mode(c10::cuda::SyncDebugMode::L_ERROR);
}

NoHiddenWaits::~NoHiddenWaits() {
  c10::cuda::warning_state().set_sync_debug_mode(static_cast<c10::cuda::SyncDebugMode>(previous_mode_));
}

void prepare_for_graphs(c10::Device device) {
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool(false, device.index()));
  // A graph must not use casts that were made outside it, and ordinary steps have to round as it does.
  at::autocast::set_autocast_cache_enabled(false);
}

std::unique_ptr<Recorder> recorder(c10::Device device) {
  return std::make_unique<GraphRecorder>(device);
}

bool is_recording() {
  return c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

}  // namespace cleanfold::gpu
