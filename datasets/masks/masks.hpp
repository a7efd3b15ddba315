#pragma once

#include "datasets/dataset.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold {

/// For segmentation, in which the listing's label column holds the paths of masks. Sets the dataset's
/// classes and median_shape, notes how values become classes, and with Depth::decode sets its masks and adds
/// to its other_hashes.
void read_masks(const Listing& listing, const Settings& settings, const fs::path& cache_dir, Depth depth,
                Dataset& dataset, Problems& problems);

}  // namespace cleanfold
