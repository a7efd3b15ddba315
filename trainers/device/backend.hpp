#pragma once

#include <c10/core/Device.h>

#include "base/json.hpp"
#include "settings/settings.hpp"

namespace cleanfold::trainers {

/// Applies the settings to LibTorch's process-wide flags, and opens the device ("cpu" or "cuda").
c10::Device open_backend(const settings::Settings& settings, const std::string& device, int gpu_index);

/// The current process-wide flags and the device's memory use. Read from LibTorch, not from the settings.
Json backend_state(c10::Device device);

/// The versions of the compute libraries and of the GPU driver.
Json library_versions();

/// Scope guard that disables TF32, so that a GPU computes in full fp32.
class NoTf32Guard {
 public:
  NoTf32Guard();
  NoTf32Guard(const NoTf32Guard&) = delete;
  NoTf32Guard& operator=(const NoTf32Guard&) = delete;
  ~NoTf32Guard();

 private:
  bool had_tf32_;
};

/// Seeds LibTorch's default generators, which dropout and other random operators use.
void seed_generators(c10::Device device, std::uint64_t seed);
/// Whether the CPU generator has been used since seed_generators().
bool cpu_generator_has_moved();

}  // namespace cleanfold::trainers
