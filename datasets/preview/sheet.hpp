#pragma once

#include <optional>
#include <string>

#include "datasets/cache/sample_cache.hpp"
#include "datasets/masks/mask_cache.hpp"

namespace cleanfold::datasets {

/// A PNG file with up to 48 samples, spread evenly over the rows and labelled with their row numbers. A
/// volume shows its slice with the most foreground, else its middle slice. Classes are outlined in colour,
/// and ignored areas are hatched. All samples share one grey range, unless `each_alone` is set.
std::string contact_sheet(const SampleCache& samples, const std::optional<MaskCache>& masks, bool each_alone);

}  // namespace cleanfold::datasets
