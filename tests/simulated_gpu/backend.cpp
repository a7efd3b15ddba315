// What LibTorch asks of a device type beside its operators: a guard with streams and events, and the hooks.

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "tests/simulated_gpu/device.hpp"

namespace cleanfold::simulated {
namespace {

thread_local c10::DeviceIndex current_index = 0;

// There is one stream. An event is the number of launches before it.
class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return device_count; }
  c10::Device getDevice() const override { return {c10::kCUDA, current_index}; }
  void setDevice(c10::Device device) const override { uncheckedSetDevice(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) current_index = device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device before = getDevice();
    setDevice(device);
    return before;
  }

  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, device);
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }

  void record(void** event, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {
    if (*event == nullptr) *event = new std::int64_t;
    *static_cast<std::int64_t*>(*event) = device().counts.launches;
  }
  void block(void*, const c10::Stream&) const override {}
  void synchronizeEvent(void* event) const override { wait_for(*static_cast<std::int64_t*>(event)); }
  void destroyEvent(void* event, c10::DeviceIndex) const noexcept override {
    delete static_cast<std::int64_t*>(event);
  }
};

C10_REGISTER_GUARD_IMPL(CUDA, Guard);  // NOLINT

}  // namespace
}  // namespace cleanfold::simulated

namespace at {
namespace {

// LibTorch looks it up by this name.
struct CUDAHooks final : CUDAHooksInterface {
  explicit CUDAHooks(CUDAHooksArgs /*none*/) {}

  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(DeviceIndex) const override { return true; }
  DeviceIndex deviceCount() const override { return cleanfold::simulated::device_count; }
  bool isPinnedPtr(const void* address) const override { return cleanfold::simulated::is_pinned(address); }
  Allocator* getPinnedMemoryAllocator() const override { return cleanfold::simulated::pinned_allocator(); }
  const Generator& getDefaultGenerator(DeviceIndex) const override {
    return cleanfold::simulated::device().generator;
  }
};

REGISTER_CUDA_HOOKS(CUDAHooks)  // NOLINT

}  // namespace
}  // namespace at
