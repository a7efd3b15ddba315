#pragma once

#include "datasets/masks/value_histogram.hpp"

namespace cleanfold::datasets {

// Masks that went through JPEG, or were resized or drawn with anti-aliasing, have stray values along their
// edges.

/// True if all of these hold:
/// - some value is at least 32 levels from the lowest;
/// - at least 3 values are stray: they occur at edges among other values, and hardly ever fill an area;
/// - some values fill an area, but fewer than are stray.
bool looks_blurred(const ValueHistogram& histogram);

/// Estimates the values that the masks had before the blur. Throws InputError, with the reason alone, if they
/// are uncertain.
std::vector<MaskValue> true_values(const ValueHistogram& histogram, bool jpeg);
/// The same when `table` lists the values. Throws if the masks have areas of an unlisted value, or if the
/// values of two classes are too close to tell apart.
std::vector<MaskValue> true_values(const ValueHistogram& histogram, const ClassTable& table);

/// The entry of `values` that is nearest to `mask_value` in RGB. All must be greys or colours.
MaskValue nearest_of(std::span<const MaskValue> values, MaskValue mask_value);

/// Snaps each pixel to the nearest of `values`. A pixel on an edge between two classes gets one of those two,
/// even if its blended value is nearer to a third class.
void snap_to_values(std::span<MaskValue> image, std::size_t width, std::span<const MaskValue> values);

}  // namespace cleanfold::datasets
