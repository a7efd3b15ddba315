#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "datasets/masks/class_table.hpp"

namespace cleanfold::datasets {

/// JPEG's ringing stays within this many levels of the true value, except directly at an edge.
inline constexpr int ringing = 24;

/// Counts of the pixels that hold one value: all of them, and those whose 3x3 neighbourhood passes a test.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t interior = 0;  // all 9 pixels are equal
  std::uint64_t flat = 0;      // all are within `ringing` of the centre
  std::uint64_t mixed = 0;     // they have three values or more
  std::uint64_t extreme = 0;   // the centre is the brightest or darkest, as on a thin line

  Tally& operator+=(const Tally& other);
};

/// A histogram of the values in masks. Pixels are counted only in 8-bit images; other masks just list values.
using ValueHistogram = std::map<MaskValue, Tally>;

/// The largest difference in red, green or blue. Both are greys or colours.
int distance(MaskValue a, MaskValue b);

/// The Tally of the single pixel at `index`, in an image of this width.
Tally tally_at(std::span<const MaskValue> image, std::size_t width, std::size_t index);

}  // namespace cleanfold::datasets
