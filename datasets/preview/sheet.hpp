#pragma once

#include <optional>
#include <string>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold {

/// A PNG file of up to 48 images or volumes, spread evenly over the rows and numbered by them. Of a volume it
/// shows the slice with the most foreground, else the middle one. Classes are outlined, each in its colour,
/// and what is ignored is hatched. All have one grey scale, unless `each_alone`.
std::string contact_sheet(const SampleCache& samples, const std::optional<MaskCache>& masks, bool each_alone);

}  // namespace cleanfold
