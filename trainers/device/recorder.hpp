#pragma once

#include <cstdint>
#include <functional>

namespace cleanfold::trainers {

/// Records the device work that a function launches, and replays that work without calling the function, as a
/// CUDA graph does. A replay uses the same memory addresses, and the same value for every number that is not
/// in a tensor.
class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  /// Replaces any earlier recording, and changes no tensor. Returns the bytes of device memory that the
  /// recording reserves. After an exception, the device is still usable.
  virtual std::int64_t record(const std::function<void()>& work) = 0;
  /// Random numbers are drawn from the current state of the device's generator.
  virtual void replay() = 0;
};

}  // namespace cleanfold::trainers
