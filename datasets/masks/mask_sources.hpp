#pragma once

#include <memory>
#include <set>

#include "datasets/masks/mask_list.hpp"

namespace cleanfold {

// Masks are decoded and cached as samples are. The list must outlive a source of it.

/// Rows that say which values each mask holds, for when no table gives the classes.
std::unique_ptr<SampleSource> open_mask_survey(const MaskList& list, bool palette_as_colours);
/// Adds those of one such row to `found`.
void add_surveyed(std::string_view row, std::set<Paint>& found);
/// Those of all rows in its cache.
std::set<Paint> surveyed_values(const fs::path& cache);

/// Rows as MaskRecord describes them.
std::unique_ptr<SampleSource> open_mask_classes(const MaskList& list, ClassTable table,
                                                bool palette_as_colours);

}  // namespace cleanfold
