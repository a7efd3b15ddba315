#pragma once

#include <memory>

#include "datasets/masks/values_rule.hpp"

namespace cleanfold {

// Masks are decoded and cached as samples are. The list must outlive a source of it.

/// Rows that say which values each mask holds; of a picture, the 256 commonest.
std::unique_ptr<SampleSource> open_mask_survey(const MaskList& list, bool palette_as_colours);
/// Adds those of one such row to `census`.
void add_surveyed(std::string_view row, Census& census);
/// Those of all rows in its cache.
Census surveyed_values(const fs::path& cache);

/// Rows as MaskRecord describes them.
std::unique_ptr<SampleSource> open_mask_classes(const MaskList& list, const MaskValuesRule& rule);

}  // namespace cleanfold
