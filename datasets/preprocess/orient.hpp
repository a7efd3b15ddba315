#pragma once

#include "datasets/formats/volume.hpp"

namespace cleanfold::datasets {

/// Reorients to LPS: permutes and flips axes so that x runs most nearly to the left, y to the back and z to
/// the head, and puts channels first. Nothing is interpolated, so an oblique scan stays oblique. A single
/// slice stays 2D, with its two axes in that same order.
Volume to_lps(Volume volume);
/// The VolumeInfo that the overload above will return.
VolumeInfo to_lps(const VolumeInfo& info);
/// The map from indices after to_lps() to the stored indices.
Affine lps_to_stored(const VolumeInfo& info);

}  // namespace cleanfold::datasets
