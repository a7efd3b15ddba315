#pragma once

#include <cstdint>
#include <functional>

namespace cleanfold {

/// Records the work that a function gives a device, to have it done again without the function: on the same
/// addresses, and with the same value for every number that is not in a tensor.
class Recorder {
 public:
  Recorder() = default;
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  virtual ~Recorder() = default;

  /// Replaces any earlier recording, and leaves tensors as they were. Returns the bytes of the device that
  /// the recording keeps for itself. If it throws, the device is still fit for ordinary work.
  virtual std::int64_t record(const std::function<void()>& work) = 0;
  /// Random numbers follow from the state that the device's generator has now.
  virtual void replay() = 0;
};

}  // namespace cleanfold
