#pragma once

namespace cleanfold {

/// Names its lifetime on a profiler's timeline, with NVTX. In a build without CUDA it does nothing.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): not with CUDA
};

}  // namespace cleanfold
