#pragma once

#include "datasets/dataset.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold {

/// For segmentation, in which the listing's label column holds the paths of masks. Sets the dataset's
/// classes, their values and its median_shape, notes how values become classes, and with Depth::decode sets
/// its masks and adds to its other_hashes.
void read_masks(const Listing& listing, const Settings& settings, const fs::path& cache_dir, Depth depth,
                Dataset& dataset, Problems& problems);

/// For cases that are to be predicted, with the classes of data.classes. A case without a mask gets one in
/// which all is ignored, on the grid of its image. Sets the dataset's masks with Depth::decode.
void read_optional_masks(const Listing& listing, const Settings& settings, const fs::path& cache_dir,
                         Depth depth, Dataset& dataset, Problems& problems);

}  // namespace cleanfold
