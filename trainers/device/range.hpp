#pragma once

namespace cleanfold {

/// Names its lifetime on a profiler's timeline, with NVTX. In a build without CUDA it does nothing.
class Range {
 public:
  explicit Range(const char* name);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();  // NOLINT(performance-trivially-destructible): not with CUDA
};

}  // namespace cleanfold
