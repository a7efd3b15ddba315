#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold {

/// Swaps and reverses axes until x runs most nearly to the left, y to the back and z to the head, and puts
/// channels first. Nothing is interpolated, so an oblique scan stays oblique. A single slice keeps its two
/// axes, in that same order.
Volume to_lps(Volume volume);
/// What to_lps() will give.
VolumeInfo to_lps(const VolumeInfo& info);
/// From the indices of what to_lps() gives to those of what it is given.
Affine lps_to_stored(const VolumeInfo& info);

}  // namespace cleanfold
