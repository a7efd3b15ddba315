#pragma once

#include "datasets/masks/values_rule.hpp"

namespace cleanfold::datasets {

/// For data.overlapping: the rule with a class for each overlap that occurs in the masks. Without a
/// `cache_dir` they are read and not cached. Empty if a mask cannot be read.
std::optional<MaskValuesRule> with_overlaps(MaskValuesRule rule, const MaskList& list,
                                            const std::optional<fs::path>& cache_dir, Problems& problems);

/// The regions that `wanted` lists by the values or names of classes. A region includes the overlaps of its
/// classes with any other. Without `wanted`, there is one for each class if some overlap, and else none.
/// Throws InputError.
std::vector<tasks::Region> resolve_regions(const std::vector<settings::MaskClass>& wanted,
                                           const ClassTable& table);

/// A sentence for `check`.
std::string describe_regions(const tasks::Samples& samples);

}  // namespace cleanfold::datasets
