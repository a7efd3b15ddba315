#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// Swaps and reverses axes until x runs most nearly to the left, y to the back and z to the head, and puts
/// channels first. Nothing is interpolated, so an oblique scan stays oblique. A single slice keeps its two
/// axes, in that same order.
Volume to_lps(Volume volume);
/// What to_lps() will give.
VolumeInfo to_lps(const VolumeInfo& info);

}  // namespace cleanfold
