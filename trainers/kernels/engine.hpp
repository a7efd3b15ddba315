#pragma once

#include <cstdint>
#include <functional>

#include "base/arithmetic.hpp"

namespace cleanfold::trainers::kernels {

using Index = std::int64_t;
class Kernels;

/// Kernels, and the threads that run them.
struct Engine {
  using Work = std::function<void(Index begin, Index end)>;

  const Kernels* kernels = nullptr;
  Index threads = 1;
  /// Parallel for: splits [0, count) into one range per thread. Unused with one thread.
  void (*spread)(Index count, const Work& work) = nullptr;

  bool normalizes_on_gpu = false;  // with the kernels of cuda/

  void share(Index count, const auto& work) const {
    if (threads == 1 || count <= 1) {
      work(0, count);
    } else {
      spread(count, std::cref(work));
    }
  }
};

}  // namespace cleanfold::trainers::kernels
