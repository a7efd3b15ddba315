#pragma once

#include "datasets/dataset.hpp"
#include "datasets/layouts/layout.hpp"

namespace cleanfold::datasets {

/// Reads the masks for segmentation, whose paths are in the listing's label column. Sets the dataset's
/// classes, regions, mask values, shapes and spacings, and adds notes on how values map to classes. With
/// Depth::decode it also sets the dataset's masks and adds to its other_hashes.
void read_masks(const Listing& listing, const settings::Settings& settings, const fs::path& cache_dir,
                Depth depth, Dataset& dataset, Problems& problems);

/// Reads the masks of cases that are to be predicted, with the classes of data.classes. A case without a mask
/// gets a fully ignored mask on the grid of its image. Sets the dataset's masks with Depth::decode.
void read_optional_masks(const Listing& listing, const settings::Settings& settings,
                         const fs::path& cache_dir, Depth depth, Dataset& dataset, Problems& problems);

}  // namespace cleanfold::datasets
