#pragma once

#include <functional>
#include <span>

#include "datasets/masks/mask_cache.hpp"
#include "trainers/feed/reader.hpp"

namespace cleanfold::trainers {

/// One channel's values in the foreground.
struct ForegroundValues {
  double mean, deviation;
  double low, high;  // the 0.5th and the 99.5th percentile
};

/// For each channel, from up to 10,000 evenly spread positions of each of these rows, so that a large organ
/// in one case does not outweigh the others. Empty if the rows have no foreground.
std::vector<ForegroundValues> measure_foreground(const Reader& reader, const datasets::MaskCache& masks,
                                                 std::span<const int> rows,
                                                 const std::function<void()>& heartbeat);

}  // namespace cleanfold::trainers
