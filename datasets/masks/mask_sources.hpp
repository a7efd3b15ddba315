#pragma once

#include <memory>

#include "datasets/masks/values_rule.hpp"

namespace cleanfold::datasets {

// Masks are decoded and cached like samples, through a SampleSource. `list` must outlive the source.

/// A source whose rows are each mask's ValueHistogram. For an 8-bit image, only the 256 commonest values are
/// kept.
std::unique_ptr<SampleSource> open_mask_survey(const MaskList& list, bool palette_as_colours);
/// Adds one row of open_mask_survey() to `histogram`.
void add_surveyed(std::string_view row, ValueHistogram& histogram);
/// The ValueHistogram summed over all rows in the cache of open_mask_survey().
ValueHistogram surveyed_values(const fs::path& cache);

/// A source whose rows are each mask's overlaps_in().
std::unique_ptr<SampleSource> open_overlap_survey(const MaskList& list, const MaskValuesRule& rule);
/// Adds one row of open_overlap_survey() to `overlaps`.
void add_surveyed(std::string_view row, std::set<std::vector<int>>& overlaps);

/// A source whose rows are class maps, in the layout that MaskRecord describes.
std::unique_ptr<SampleSource> open_mask_classes(const MaskList& list, const MaskValuesRule& rule);

}  // namespace cleanfold::datasets
