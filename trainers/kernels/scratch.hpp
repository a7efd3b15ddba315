#pragma once

#include <array>
#include <vector>

#include "trainers/kernels/engine.hpp"

namespace cleanfold::trainers::kernels {

/// This thread's scratch buffer, aligned to a cache line. Valid until the thread's next call.
inline float* scratch(Index floats) {
  struct alignas(64) Line {
    std::array<float, 16> values;
  };
  thread_local std::vector<Line> lines;
  if (std::ssize(lines) * 16 < floats) lines = std::vector<Line>(divide_up(floats, 16));
  return lines.front().values.data();
}

}  // namespace cleanfold::trainers::kernels
