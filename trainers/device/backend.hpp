#pragma once

#include <c10/core/Device.h>

#include "base/json.hpp"
#include "settings/settings.hpp"

namespace cleanfold {

/// Sets LibTorch's process-wide switches as the settings ask, and opens the device ("cpu" or "cuda").
c10::Device open_backend(const Settings& settings, const std::string& device, int gpu_index);

/// What those switches are now, and the memory in use on the device. Read from LibTorch, not the settings.
Json backend_state(c10::Device device);

/// The versions of the libraries that compute, and of the driver.
Json library_versions();

/// Full fp32 on a GPU, without TF32, for as long as it lives.
class ExactFloats {
 public:
  ExactFloats();
  ExactFloats(const ExactFloats&) = delete;
  ExactFloats& operator=(const ExactFloats&) = delete;
  ~ExactFloats();

 private:
  bool had_tf32_;
};

/// Restarts the generators that dropout and the like draw from.
void seed_generators(c10::Device device, std::uint64_t seed);
/// Whether anything was drawn on the CPU since then.
bool cpu_generator_has_moved();

}  // namespace cleanfold
