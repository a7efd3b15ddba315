#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "datasets/masks/class_table.hpp"

namespace cleanfold {

/// JPEG's ringing stays within this many levels of a true value, but for the very edge.
inline constexpr int ringing = 24;

/// The pixels that hold one value. All but `count` are judged by the 3x3 pixels around each.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t interior = 0;  // all of those are equal
  std::uint64_t flat = 0;      // all are within the ringing
  std::uint64_t mixed = 0;     // they have three values or more
  std::uint64_t extreme = 0;   // it is the brightest or the darkest, as along a thin line

  Tally& operator+=(const Tally& other);
};

/// The values in masks. Only those of 8-bit images are tallied.
using Census = std::map<Paint, Tally>;

/// The largest difference in red, green or blue. Both are greys or colours.
int distance(Paint a, Paint b);

/// Of the one pixel at `index`, in an image of this width.
Tally tally_at(std::span<const Paint> image, std::size_t width, std::size_t index);

}  // namespace cleanfold
