#pragma once

#include <functional>
#include <span>

#include "trainers/feed/reader.hpp"

namespace cleanfold::trainers {

struct Interval {
  double low = 0;
  double high = 0;
};

/// The bounds beyond which a value of these images or volumes, such as a saturated pixel, is an outlier:
/// 1. Take the interval from the 0.5th to the 99.5th percentile, estimated from a fixed sample of about a
///    million values.
/// 2. Widen it on each side by its own length, and round outwards.
///
/// If the two percentiles are equal, as in nearly blank images, the bounds are infinite. Calls `heartbeat`
/// after each row that it reads.
Interval outlier_fences(const Reader& reader, std::span<const int> rows,
                        const std::function<void()>& heartbeat);

}  // namespace cleanfold::trainers
