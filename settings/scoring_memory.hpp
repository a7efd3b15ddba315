#pragma once

#include <algorithm>

#include "settings/settings.hpp"

namespace cleanfold::settings {

/// How a worker divides its memory while it segments a case. `check` estimates by the same numbers.
struct ScoringMemory {
  /// `gpu_bytes` is 0 on the CPU.
  ScoringMemory(const Settings& settings, std::size_t classes, double gpu_bytes) {
    constexpr double activations = 640;  // for each position, of a U-Net that starts with 32 channels
    window = activations + 4.0 * static_cast<double>(classes);
    for (const int length : settings.train.patch) window *= length;
    const double own_share = gpu_bytes / settings.run.workers_per_device;
    most_windows = std::max(1, static_cast<int>((gpu_bytes > 0 ? own_share / 8 : 0.5e9) / window));
    // On the CPU, the two together leave room for a large scan's masks below 4 GB.
    const double usual = gpu_bytes > 0 ? own_share / 4 : std::clamp(3e9 - window, 0.5e9, 2e9);
    blending = settings.run.blending_gb ? *settings.run.blending_gb * 1e9 : usual;
  }

  double window;     // bytes of one window's pass through the network, roughly
  int most_windows;  // in one pass
  double blending;   // bytes for the probabilities of overlapping windows
};

}  // namespace cleanfold::settings
