#include "tests/simulated_gpu/device.hpp"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <c10/core/impl/alloc_cpu.h>
#include <fmt/format.h>

#include <cstring>
#include <deque>
#include <mutex>

#include "base/machine.hpp"

namespace cleanfold::simulated {
namespace {

using Handle = std::shared_ptr<Block>;

// Fresh memory is NaN in every floating-point type.
constexpr int poison = 0xff;

void free_block(void* context) {
  const std::unique_ptr<Handle> handle(static_cast<Handle*>(context));
  Block& block = **handle;
  block.freed = true;
  device().allocated -= static_cast<std::int64_t>(block.host.nbytes());
}

class DeviceAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t size) override {
    Device& gpu = device();
    const auto bytes = static_cast<std::int64_t>(size);
    TORCH_CHECK_WITH(OutOfMemoryError, gpu.allocated + bytes <= gpu.capacity,
                     "CUDA out of memory. Tried to allocate ", bytes, " bytes");
    gpu.peak = std::max(gpu.peak, gpu.allocated += bytes);
    const at::Storage host(at::Storage::use_byte_size_t(), bytes, c10::GetCPUAllocator(), /*resizable=*/true);
    if (size > 0) std::memset(host.mutable_data(), poison, size);
    auto handle = std::make_unique<Handle>(new Block{host, false, gpu.capture != nullptr});
    // No page can be mapped there, and no address is given out twice.
    void* const address = reinterpret_cast<void*>(next_address_);  // NOLINT(performance-no-int-to-ptr)
    next_address_ += (size / 512 + 1) * 512;
    return {address, handle.release(), &free_block, c10::impl::VirtualGuardImpl(c10::kCUDA).getDevice()};
  }

  void copy_data(void*, const void*, std::size_t) const override { TORCH_CHECK(false, "not simulated"); }

 private:
  std::uintptr_t next_address_ = std::uintptr_t{1} << 60;
};

struct PinnedRanges {
  std::mutex mutex;
  std::map<const char*, std::size_t, std::greater<>> sizes;
};

PinnedRanges& pinned_ranges() {
  static PinnedRanges ranges;
  return ranges;
}

class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(std::size_t size) override {
    void* const memory = c10::alloc_cpu(size + 1);
    const std::scoped_lock lock(pinned_ranges().mutex);
    pinned_ranges().sizes[static_cast<char*>(memory)] = size + 1;
    return {memory, memory, &release, c10::kCPU};
  }

  void copy_data(void* to, const void* from, std::size_t size) const override {
    default_copy_data(to, from, size);
  }

 private:
  static void release(void* memory) {
    const std::scoped_lock lock(pinned_ranges().mutex);
    pinned_ranges().sizes.erase(static_cast<char*>(memory));
    c10::free_cpu(memory);
  }
};

// With the number of launches up to each.
std::deque<std::pair<std::int64_t, std::function<void()>>>& unfinished() {
  static std::deque<std::pair<std::int64_t, std::function<void()>>> copies;
  return copies;
}

}  // namespace

Device& device() {
  static Device gpu{
      .capacity = std::stoll(environment_variable("CLEANFOLD_SIMULATED_BYTES").value_or("8000000000")),
      .generator = at::detail::createCPUGenerator(),
      .fault = environment_variable("CLEANFOLD_SIMULATED_FAULT").value_or(""),
      .logs = environment_variable("CLEANFOLD_SIMULATED_LOG").has_value()};
  return gpu;
}

c10::Allocator* device_allocator() {
  static DeviceAllocator allocator;
  return &allocator;
}

c10::Allocator* pinned_allocator() {
  static PinnedAllocator allocator;
  return &allocator;
}

bool is_pinned(const void* address) {
  const std::scoped_lock lock(pinned_ranges().mutex);
  const auto* const byte = static_cast<const char*>(address);
  const auto below = pinned_ranges().sizes.lower_bound(byte);
  return below != pinned_ranges().sizes.end() && byte < below->first + below->second;
}

at::Tensor on_host(const at::Tensor& tensor) {
  if (!tensor.defined() || !tensor.is_cuda()) return tensor;
  const Handle& block = *static_cast<Handle*>(tensor.storage().data_ptr().get_context());
  if (Graph* graph = device().capture; graph != nullptr && !block->belongs_to_graph)
    graph->inputs.try_emplace(block, static_cast<const char*>(block->host.data()), block->host.nbytes());
  at::Tensor alias = at::detail::make_tensor<c10::TensorImpl>(
      at::Storage(block->host), c10::DispatchKeySet(c10::DispatchKey::CPU), tensor.dtype());
  alias.unsafeGetTensorImpl()->set_sizes_and_strides(tensor.sizes(), tensor.strides(),
                                                     tensor.storage_offset());
  return alias;
}

void launched(std::function<void()> again) {
  Device& gpu = device();
  if (gpu.capture != nullptr) {
    gpu.capture->work.push_back(std::move(again));
  } else {
    ++gpu.counts.launches;
  }
}

void launch(const std::function<void()>& work) {
  work();
  launched(work);
}

void after_waiting(std::function<void()> finish) {
  unfinished().emplace_back(device().counts.launches, std::move(finish));
}

void wait_for(std::int64_t launches) {
  Device& gpu = device();
  TORCH_CHECK(gpu.capture == nullptr, "operation not permitted when stream is capturing");
  if (launches == gpu.counts.launches) {
    ++gpu.counts.waits;
    if (gpu.logs) fmt::print(stderr, "simulated: wait\n");
  }
  while (!unfinished().empty() && unfinished().front().first <= launches) {
    const std::function<void()> finish = std::move(unfinished().front().second);
    unfinished().pop_front();
    finish();
  }
}

void hidden_wait() {
  TORCH_CHECK(!device().forbids_waits, "called a synchronizing CUDA operation");
  wait_for(device().counts.launches);
}

}  // namespace cleanfold::simulated
