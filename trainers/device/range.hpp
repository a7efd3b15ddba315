#pragma once

namespace cleanfold::trainers {

/// Marks a scope as a named NVTX range on a profiler's timeline. Does nothing in a build without CUDA.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();  // NOLINT(performance-trivially-destructible): not with CUDA
};

}  // namespace cleanfold::trainers
